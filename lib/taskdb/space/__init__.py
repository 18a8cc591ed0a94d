"""The files that task-db leaves on a host: how much room they take, and removing those that nothing needs."""
