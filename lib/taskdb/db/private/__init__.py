"""The PostgreSQL cluster that task-db runs for itself in TASKS_HOME."""
