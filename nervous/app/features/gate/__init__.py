"""Requests to the gate, channels and named secrets."""
