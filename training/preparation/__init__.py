"""The classifier behind the brief's preparation list. See docs/preparation.md."""
