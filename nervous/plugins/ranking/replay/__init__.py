"""Simulates how each order would have worked through a history of tasks."""
