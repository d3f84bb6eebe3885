"""The daemon's own operations, one module or package for each feature."""
