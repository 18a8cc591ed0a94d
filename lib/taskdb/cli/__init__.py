"""The task-db command."""
