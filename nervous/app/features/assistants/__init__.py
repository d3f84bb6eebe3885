"""Assistants: their identities, grants, tool calls and supervised programs."""
