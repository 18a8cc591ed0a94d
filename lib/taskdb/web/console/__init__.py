"""The pages that people see. They are rendered on the server, and a small script keeps them fresh."""
