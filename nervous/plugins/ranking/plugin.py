"""The plugin's operations, pages and jobs."""

from datetime import datetime, timedelta
from pathlib import Path

from nervous.plugins.ranking import cards, feedback, file_sync, learning, operations, report
from nervous.plugins.ranking.mirror import SHELVED
from nervous.plugins.ranking.ranker import current_situation
from nervous.sdk import core_api
from nervous.sdk.host import Host
from nervous.sdk.operations import operations_in
from nervous.sdk.plugin import Daily, EveryTick, OnChange, Page, Plugin

_CANDIDATE_WAITS = timedelta(hours=48)


def keep_up(host: Host) -> None:
    file_sync.read_what_is_due(host)
    with current_situation(host) as situation:
        since = (host.now() - _CANDIDATE_WAITS).timestamp() * 1000
        for task in situation.candidates:
            if task["added_at"] <= since and task["state"] == "open" and not situation.mirror.parts.get(task["id"]):
                host.call(core_api.task_amend, id=task["id"], queue=SHELVED)


def review(host: Host, due: datetime) -> None:
    with current_situation(host) as situation:
        found = report.report(situation.journal, host.now())
        fit = learning.fit(list(situation.journal.labels.values()))
    if found.has_passed:
        cards.offer_promotion(host, found.conclusion)
    if fit and fit.is_better:
        cards.offer_weights(host, fit.weights, report.finding(fit))


def is_experiment_running(host: Host) -> bool:
    return not cards.is_promoted(host) and any(each.type == "ordered" for each in host.events(newest=100))


def watched_paths(host: Host) -> list[Path]:
    return [Path(source.path) for source in file_sync.followed(host)]


def read_changed_path(host: Host, path: Path) -> None:
    for source in file_sync.followed(host):
        if source.path == str(path):
            file_sync.read_again(host, source)


plugin = Plugin(
    operations=operations_in(operations, feedback),
    pages=[
        Page("day", "Next", "foot", "ranking.next", "foot.html"),
        Page("next", "Next", "menu", "ranking.overview", "next.html"),
        Page("report", "The experiment", "linked", "ranking.report", "report.html"),
    ],
    jobs=[
        EveryTick("rank", keep_up),
        OnChange("follow", watched_paths, read_changed_path),
        Daily("review", "review_at", review),
    ],
    is_relied_on=is_experiment_running,
)
