"""Doing one instance's work."""
