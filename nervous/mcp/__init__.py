"""A Model Context Protocol server that gives assistants the operations that they need, as tools."""
