"""The page handlers, one module for each feature. `routes.py` gives each its path."""
