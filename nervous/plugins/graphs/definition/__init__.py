"""A graph as it is written, and what can be proved of it before it runs. Pure."""
