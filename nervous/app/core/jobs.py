"""Runs the plugins' jobs for one person. There are no timers: `tick` compares the clock with the ledger."""

import hashlib
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime, time, timedelta
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from zoneinfo import ZoneInfo

from nervous.app.core.plugin_executor import PluginExecutors
from nervous.kernel.codes import Code
from nervous.kernel.events import Draft
from nervous.kernel.messages import msg
from nervous.kernel.refusal import Refusal
from nervous.sdk.host import ProgramHost
from nervous.sdk.plugin import Daily, EveryTick, Job, OnChange
from nervous.store.clock import millis
from nervous.store.ledger import Ledger
from nervous.system.watching import Watcher

JOB_RAN = "app.job.ran"
EVENTS = {
    JOB_RAN: msg("A daily job ran."),
}

_COUNTS_AS_MISSED = timedelta(minutes=5)
# A failed job pauses, so that one that keeps failing fills neither the log nor the ledger.
_PAUSE_AFTER_FAILURE = timedelta(minutes=10)
_PATHS_TIMEOUT_SECONDS = 10
_NOT_THE_JOBS_FAULT = (Code.STOPPED, Code.INTERRUPTED, Code.NOT_FOUND)
# Every run counts, however old: a clock can be set back by any amount.
_RUN_OF_THE_DAY = """
SELECT 1 FROM events WHERE subject = ? AND json_extract(CAST(header AS TEXT), '$.data.day') = ?
ORDER BY seq DESC LIMIT 1
"""


class ScheduledJob(NamedTuple):
    job: Job
    plugin: str
    host: ProgramHost
    since: datetime  # when the plugin was switched on


class Jobs:
    def __init__(self, ledger: Ledger, plugin_executors: PluginExecutors) -> None:
        self._ledger = ledger
        self._executors = plugin_executors
        self._running: dict[str, Future[Any]] = {}
        self._watchers: dict[tuple[str, Path], Watcher] = {}
        self._failed_at: dict[str, datetime] = {}
        self._hosts: dict[str, ProgramHost] = {}
        self._watching_since: int | None = None

    def tick(self, scheduled_jobs: Sequence[ScheduledJob]) -> list[Future[Any]]:
        """Starts the jobs that are due, and closes the watchers that are no longer wanted."""
        self._hosts = {_job_id(scheduled): scheduled.host for scheduled in scheduled_jobs}
        # Changes during a Stop are dropped, so a resume restarts the watchers. Each then reports one change.
        if (cleared_at := self._ledger.latch.cleared_at()) != self._watching_since:
            self._watching_since = cleared_at
            self._watch([])
        self._watch([scheduled for scheduled in scheduled_jobs if isinstance(scheduled.job, OnChange)])
        for scheduled in scheduled_jobs:
            id = _job_id(scheduled)
            if id in self._running and not self._running[id].done():
                continue
            if isinstance(scheduled.job, EveryTick) and not self._is_paused(scheduled):
                self._running[id] = self._executors[scheduled.plugin].submit(
                    self._run_every_tick, scheduled, scheduled.job
                )
            elif isinstance(scheduled.job, Daily) and (due := self._due(scheduled, scheduled.job)):
                self._running[id] = self._executors[scheduled.plugin].submit(
                    self._run_daily, scheduled, scheduled.job, due
                )
        return list(self._running.values())

    def close(self) -> None:
        self._watch([])

    def _is_paused(self, scheduled: ScheduledJob) -> bool:
        failed_at = self._failed_at.get(_job_id(scheduled))
        return failed_at is not None and timedelta() <= scheduled.host.now() - failed_at < _PAUSE_AFTER_FAILURE

    def _run_every_tick(self, scheduled: ScheduledJob, job: EveryTick) -> None:
        if self._run_quietly(scheduled, partial(job.run, scheduled.host)) not in (None, *_NOT_THE_JOBS_FAULT):
            self._failed_at[_job_id(scheduled)] = scheduled.host.now()

    def _due(self, scheduled: ScheduledJob, job: Daily) -> datetime | None:
        due = latest_due(scheduled.host.now(), scheduled.host.settings[job.setting], ZoneInfo(scheduled.host.zone))
        # Runs are compared by day, so that a change of clock, zone or setting never runs a job twice.
        with self._ledger.snapshot() as snapshot:
            has_run = snapshot.connection.execute(_RUN_OF_THE_DAY, (_job_id(scheduled), _day_number(due))).fetchone()
        return None if has_run or due < scheduled.since else due

    def _run_daily(self, scheduled: ScheduledJob, job: Daily, due: datetime) -> None:
        missed = scheduled.host.now() - due > _COUNTS_AS_MISSED
        failure = self._run_quietly(scheduled, partial(job.run, scheduled.host, due))
        if failure in _NOT_THE_JOBS_FAULT:
            return
        data = {"job": job.name, "day": _day_number(due), "due": millis(due), "missed": missed, "failure": failure}
        self._ledger.append(JOB_RAN, scheduled.host.caller, [Draft(JOB_RAN, _job_id(scheduled), data)])

    def _watch(self, scheduled_jobs: Sequence[ScheduledJob]) -> None:
        wanted = {
            (_job_id(scheduled), path): scheduled.job
            for scheduled in scheduled_jobs
            if isinstance(scheduled.job, OnChange)
            for path in self._paths(scheduled, scheduled.job)
        }
        for key in [key for key, watcher in self._watchers.items() if key not in wanted or not watcher.is_current()]:
            self._watchers.pop(key).close()
        for key in wanted.keys() - self._watchers.keys():
            self._watchers[key] = Watcher(key[1], wanted[key].suffixes, partial(self._report_change, wanted[key], *key))

    def _paths(self, scheduled: ScheduledJob, job: OnChange) -> Sequence[Path]:
        with suppress(Refusal, TimeoutError):
            return self._executors[scheduled.plugin].call_with_timeout(
                f"job {job.name}", partial(job.paths, scheduled.host), _PATHS_TIMEOUT_SECONDS
            )
        return ()

    def _run_quietly(self, scheduled: ScheduledJob, run: Callable[[], None]) -> str | None:
        """Runs a job and returns its refusal's code, if any, so that one job's failure doesn't end the others."""
        try:
            with self._executors[scheduled.plugin].track(f"job {scheduled.job.name}"):
                run()
        except Refusal as refusal:
            return refusal.code
        return None

    def _report_change(self, job: OnChange, id: str, path: Path) -> None:
        if (host := self._hosts.get(id)) and not host.is_stopped():
            job.run(host, path)


def latest_due(now: datetime, at: time, zone: ZoneInfo) -> datetime:
    """Returns the latest time, up to `now`, at which the clocks of `zone` showed `at`."""
    today = now.astimezone(zone).date()
    due = datetime.combine(today, at, zone)
    return due if millis(due) <= millis(now) else datetime.combine(today - timedelta(days=1), at, zone)


def _day_number(due: datetime) -> int:
    return int(f"{due:%Y%m%d}")


def _job_id(scheduled: ScheduledJob) -> str:
    return "job_" + hashlib.sha256(f"{scheduled.plugin}.{scheduled.job.name}".encode()).hexdigest()[:20]
