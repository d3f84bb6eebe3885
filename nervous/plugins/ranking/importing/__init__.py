"""Keeps tasks in step with the lists that `lists/` parses. docs/importing.md is the manual."""
