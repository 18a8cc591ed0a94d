"""Reaching the database: transports, the migration runner and the private cluster."""
