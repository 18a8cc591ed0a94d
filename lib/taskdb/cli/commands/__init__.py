"""One module for each group of commands. A command parses, calls the client, and renders."""
