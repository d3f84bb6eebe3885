"""Runs the command, function or agent of one instance."""
