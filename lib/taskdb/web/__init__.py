"""`task-db serve`: the HTTP API, MCP over HTTP, and the owner's console."""
