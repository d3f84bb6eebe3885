"""Draws a run as boxes and arrows, for its page."""

from collections.abc import Mapping, Sequence
from urllib.parse import urlencode

from nervous.plugins.graphs.views import NodeView, RunView
from nervous.sdk.drawing import Box, Drawing, draw

_TONES = {"done": "good", "failed": "bad", "unknown": "bad", "rejected": "bad", "skipped": "quiet", "waiting": "quiet"}
_MAX_NODES_DRAWN = 150


def draw_run(run: RunView, state_names: Mapping[str, str], labels: Sequence[str]) -> Drawing:
    """The template passes the states' names and the edges' labels, because only it knows the reader's language."""
    boxes = [_box(run, node, state_names[node.state]) for node in run.nodes[:_MAX_NODES_DRAWN]]
    drawn = {box.id for box in boxes}
    arrows = {}
    dashed = set()
    for edge, label in zip(run.edges, labels, strict=True):
        if edge.source in drawn and edge.target in drawn:
            arrows[edge.source, edge.target] = f"{label} ({edge.messages})".strip()
            if edge.is_dashed:
                dashed.add((edge.source, edge.target))
    return draw(boxes, arrows, frozenset(dashed))


def _box(run: RunView, node: NodeView, state: str) -> Box:
    details = [state]
    if node.done > 1:
        details.append(f"{node.done}×")
    if node.seconds >= 0.05:
        details.append(f"{node.seconds:.1f} s")
    if node.failures:
        details.append(f"{node.failures} ✗")
    link = f"?{urlencode({'id': run.id, 'trace': node.name})}#trace"
    return Box(node.name, node.name, tone=_TONES.get(node.state, ""), link=link, detail=" · ".join(details))
