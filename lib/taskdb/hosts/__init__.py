"""Agent hosts: registering with them, and answering their hooks."""
