"""Lays out boxes and arrows from left to right, for the `drawing` macro in parts.html."""

import textwrap
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import mean

WIDTH, HEIGHT = 168, 52
_COLUMN_STEP = WIDTH + 52
_ROW_STEP = HEIGHT + 16
_MARGIN = 6
_COLUMNS_OF_TEXT = 23


@dataclass
class Box:
    id: str
    title: str
    tone: str = ""  # good, bad, quiet or none
    link: str | None = None
    detail: str | None = None
    x: int = 0
    y: int = 0

    @property
    def lines(self) -> list[str]:
        is_wide = any(unicodedata.east_asian_width(character) == "W" for character in self.title)
        width = _COLUMNS_OF_TEXT // (1 + is_wide)
        return textwrap.wrap(self.title, width, max_lines=1 if self.detail else 2, placeholder="…") or [""]


@dataclass(frozen=True)
class Arrow:
    path: str
    is_dashed: bool
    label: str


@dataclass(frozen=True)
class Drawing:
    boxes: list[Box]
    arrows: list[Arrow]
    width: int
    height: int


def draw(boxes: Sequence[Box], edges: Mapping[tuple[str, str], str], dashed: frozenset[tuple[str, str]]) -> Drawing:
    """Positions the boxes. `edges` maps two box ids to an arrow's label. Unconnected parts go one below the other."""
    import networkx  # slow to load

    graph: networkx.DiGraph[str] = networkx.DiGraph()
    by_id = {box.id: box for box in boxes}
    top = 0
    graph.add_nodes_from(by_id)
    graph.add_edges_from(edges.keys())
    order = {id: number for number, id in enumerate(by_id)}
    for part in sorted(networkx.weakly_connected_components(graph), key=lambda ids: min(map(order.__getitem__, ids))):
        groups = networkx.condensation(graph.subgraph(part))  # the boxes of a cycle share a column
        rows = Counter[int]()
        for column, generation in enumerate(networkx.topological_generations(groups)):
            members = [id for group in generation for id in groups.nodes[group]["members"]]
            # Each box goes level with its predecessors, so that few arrows cross.
            members.sort(key=lambda id: (mean([by_id[each].y for each in graph.predecessors(id)] or [0]), order[id]))
            for id in members:
                by_id[id].x = _MARGIN + column * _COLUMN_STEP
                by_id[id].y = _MARGIN + (top + rows[column]) * _ROW_STEP
                rows[column] += 1
        top += max(rows.values())
    arrows = [Arrow(_path(by_id[a], by_id[b]), (a, b) in dashed, label) for (a, b), label in edges.items()]
    return Drawing(list(boxes), arrows, max((box.x for box in boxes), default=0) + _COLUMN_STEP, top * _ROW_STEP)


def _path(source: Box, target: Box) -> str:
    x = source.x + WIDTH
    y = source.y + HEIGHT // 2
    end_y = target.y + HEIGHT // 2
    if target.x <= source.x:  # within a cycle
        return f"M{x},{y + 8} C{x + 44},{y + 8} {x + 44},{end_y - 8} {target.x + WIDTH + 2},{end_y - 8}"
    # An arrow that skips a column dips into the gap below its row.
    dip = _ROW_STEP * 2 // 3 if target.x - source.x > _COLUMN_STEP and y == end_y else 0
    return f"M{x},{y} C{x + 26},{y + dip} {target.x - 26},{end_y + dip} {target.x - 2},{end_y}"
