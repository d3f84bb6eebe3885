"""The checks of `nervous doctor`. They change nothing: they never take the home's lock or open a file for writing."""
