"""The task queues whose tasks the ranking leaves out."""

from nervous.sdk.messages import msg
from nervous.sdk.queues import SHELVED, SUGGESTED

__all__ = ["SHELVED", "UNRANKED"]

# The task list looks up a queue's name in the catalogs to show it as a tag. This puts the name into the catalog.
SHELVED_TAG = msg("shelved")

UNRANKED = (SUGGESTED, SHELVED)
