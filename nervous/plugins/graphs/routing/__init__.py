"""Decides which nodes to start, from the graph and the history of the run. Nothing here does I/O."""
