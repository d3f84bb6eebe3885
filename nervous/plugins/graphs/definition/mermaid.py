"""Renders a graph as a Mermaid flowchart."""

from collections.abc import Mapping

from nervous.plugins.graphs.definition.graph import Graph, Link
from nervous.plugins.graphs.definition.model import Node


def flowchart(graph: Graph, states: Mapping[str, str]) -> list[str]:
    ids = {name: f"n{number}" for number, name in enumerate(graph.nodes)}
    lines = ["flowchart LR"]
    for name, node in graph.nodes.items():
        text = f"{name} - {states[name]}" if name in states else name
        lines.append(f"  {ids[name]}{_box(node, text)}")
    lines += [f"  {ids[link.source]} {_arrow(link)} {ids[link.target]}" for link in graph.links]
    return lines


def _box(node: Node, text: str) -> str:
    if node.kind == "human":
        return "{{" + _quoted(text) + "}}"
    return f"[[{_quoted(text)}]]" if node.is_risky else f"[{_quoted(text)}]"


def _arrow(link: Link) -> str:
    arrow = "-.->" if link.is_dashed else "-->"
    return f"{arrow}|{_quoted(link.label)}|" if link.label else arrow


def _quoted(text: str) -> str:
    """Escapes a name, which is the user's text and must not be read as Mermaid syntax."""
    escaped = "".join(each if each.isalnum() or each in " _-," else f"#{ord(each)};" for each in text)
    return f'"{escaped}"'
