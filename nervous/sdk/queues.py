"""The task queues that the daemon gives a meaning."""

from nervous.kernel.queues import MAIN, RUN_PREFIX, SUGGESTED

__all__ = ["MAIN", "RUN_PREFIX", "SUGGESTED"]
