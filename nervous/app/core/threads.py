"""One person's threads. Each kind of work has its own, so that none can use up another's, or another person's."""

from concurrent.futures import ThreadPoolExecutor

from nervous.app.core.plugin_executor import PluginExecutors
from nervous.store.clock import Clock
from nervous.system.background_tasks import BackgroundTasks

_POOL_SIZE = 8


class Threads:
    def __init__(self, clock: Clock) -> None:
        self.queries = ThreadPoolExecutor(_POOL_SIZE, thread_name_prefix="query")
        self.procedures = ThreadPoolExecutor(_POOL_SIZE, thread_name_prefix="procedure")
        # What follows a commit: effects, checks, probes and backups.
        self.background = BackgroundTasks()
        # Plugins' operations and jobs, by the plugin's name, and what they ask to have run in the background.
        self.plugins = PluginExecutors(clock)
        self.plugin_background = BackgroundTasks()

    def wait_for_background_tasks(self) -> None:
        """Tasks of either kind may start more of the other."""
        while self.background.finish() | self.plugin_background.finish():
            pass

    def close(self) -> None:
        self.plugins.close()
        self.plugin_background.close()
        self.background.close()
        self.procedures.shutdown(cancel_futures=True)
        self.queries.shutdown(cancel_futures=True)
