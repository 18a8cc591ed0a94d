"""Tasks and orders put into words, for every surface that shows them to an agent or a person."""
