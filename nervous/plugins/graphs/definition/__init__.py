"""Parses a graph's files, and checks the graph before it runs. Nothing here does I/O."""
