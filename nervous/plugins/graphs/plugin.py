"""The plugin's operations, pages and job."""

from nervous.plugins.graphs import driver, operations, runs
from nervous.plugins.graphs.diagram import picture_of
from nervous.plugins.graphs.views import RunView
from nervous.sdk.host import ProgramHost
from nervous.sdk.operations import operations_in
from nervous.sdk.plugin import EveryTick, Page, Plugin


def keep_going(host: ProgramHost) -> None:
    for id in runs.unfinished(host):
        driver.wake(host, id)


def present(run: RunView) -> dict[str, object]:
    return {"run": run, "picture_of": picture_of}


plugin = Plugin(
    operations=operations_in(operations),
    pages=[
        Page("runs", "Graphs", "menu", "graph.list", "runs.html"),
        Page("run", "A run", "linked", "graph.show", "run.html", present),
    ],
    jobs=[EveryTick("drive", keep_going)],
    is_relied_on=lambda host: bool(runs.unfinished(host)),
)
