"""The task queues that the daemon gives a meaning."""

from nervous.kernel.queues import ANY_RUN, MAIN, RUN_PREFIX, SUGGESTED

__all__ = ["ANY_RUN", "MAIN", "RUN_PREFIX", "SUGGESTED"]
