"""The MCP server of task-db."""
