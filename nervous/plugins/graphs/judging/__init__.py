"""The rules of a `loop` node, whose judges reduce uncertainty and give no score. Nothing here does I/O.

docs/loops.md explains the method, and the symbols that are used here.
"""
