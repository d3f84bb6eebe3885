"""From a graph's files to one flat graph. A nested graph's nodes are named OUTER/INNER."""

import difflib
import posixpath
import tomllib
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from nervous.plugins.graphs.codes import GraphCode
from nervous.plugins.graphs.definition import loop_expansion
from nervous.plugins.graphs.definition.graph import Graph
from nervous.plugins.graphs.definition.model import MOST_NODES, Edge, Node, Written
from nervous.sdk.messages import msg
from nervous.sdk.refusal import Refusal

Read = Callable[[str], str]

_DEEPEST = 5
# By the kind of node, the fields that not every kind may have.
_WORK_FIELDS = {"timeout", "retries", "for_each"}
_OWN_FIELDS = {
    "command": {"run", "env", *_WORK_FIELDS},
    "function": {"function", *_WORK_FIELDS},
    "agent": {"agent", "prompt", "model", "tools", "url", "key", "env", *_WORK_FIELDS},
    "data": {"value"},
    "wait": {"seconds"},
    "human": {"question", "revises"},
    "reduce": set(),
    "graph": {"file"},
    "loop": {"terms", "step"},
}
_RESTRICTED_FIELDS = {field for fields in _OWN_FIELDS.values() for field in fields}


class _Placed(NamedTuple):
    name: str
    node: Node
    folder: str


def bad_graph(where: str, why: str) -> Refusal:
    return Refusal(
        GraphCode.BAD_GRAPH,
        msg("{where}: {why}.", where=where, why=why),
        msg("Correct it; docs/graphs.md describes the file."),
    )


def load(name: str, read: Read) -> Graph:
    """`read` gives a file's text, by its path from the graph's own folder."""
    written = _parse(name, read)
    nodes: dict[str, Node] = {}
    folders: dict[str, str] = {}
    for called, node, folder in _flattened(written, (name,), "", (), read):
        nodes[called], folders[called] = node, folder
        if len(nodes) > MOST_NODES:
            raise bad_graph(name, f"it has more than the limit of {MOST_NODES:,} nodes")
    code = {}
    for called, node in nodes.items():
        if node.function:
            file = node.function.rpartition(":")[0]
            code[called] = read(posixpath.join(folders[called], file))
    return Graph(written, nodes, folders, code)


def _parse(name: str, read: Read) -> Written:
    try:
        return _validated(name, tomllib.loads(read(name)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise bad_graph(name, f"it is not valid TOML: {error}") from None


def _validated(name: str, table: dict[str, Any]) -> Written:
    try:
        written = Written.model_validate(table)
    except ValidationError as error:
        raise bad_graph(name, "; ".join(map(_describe, error.errors()[:5]))) from None
    for called, node in written.nodes.items():
        if why := next(_node_faults(called, node), None):
            raise bad_graph(f"{name}, node {called}", why)
    return written


def _describe(fault: ErrorDetails) -> str:
    where = ".".join(map(str, fault["loc"]))
    if fault["type"] != "extra_forbidden":
        return f"{where}: {fault['msg']}"
    known = [*Node.model_fields, *Edge.model_fields, *Written.model_fields]
    if close := difflib.get_close_matches(str(fault["loc"][-1]), known, 1):
        return f"{where} is not known (did you mean {close[0]}?)"
    return f"{where} is not known"


def _node_faults(name: str, node: Node) -> Iterator[str]:
    for field in sorted(node.model_fields_set & (_RESTRICTED_FIELDS - _OWN_FIELDS[node.kind])):
        yield f"`{field}` is not for a {node.kind} node"
    if "/" in name or len(name) > 100 or not name.isprintable():
        yield "a name is at most 100 printable characters, without a slash"
    yield from _kind_faults(node)
    if node.for_each is not None and all(edge.node != node.for_each for edge in node.needs):
        yield "`for_each` must name one of its `needs`"
    if node.is_risky and node.retries:
        yield "what is risky is never tried again by itself, so leave `retries` out"
    if node.json_schema is not None:
        import jsonschema

        try:
            jsonschema.Draft202012Validator.check_schema(node.json_schema)
        except jsonschema.SchemaError as error:
            yield f"`schema` is not a JSON Schema, at {error.json_path}"


def _kind_faults(node: Node) -> Iterator[str]:
    if node.kind == "command" and not node.run:
        yield "a command needs `run`"
    if node.function is not None and ".py:" not in node.function:
        yield 'write `function` as "FILE.py:NAME"'
    if node.agent == "endpoint" and not (node.url and node.model):
        yield "an endpoint needs `url` and `model`"
    if node.agent != "endpoint" and (node.url or node.key):
        yield '`url` and `key` need agent = "endpoint"'
    if node.key and not node.key.startswith("{{"):
        yield 'write `key` as "{{NAME}}", a secret in the vault'
    if node.kind == "graph" and not node.file:
        yield "a nested graph needs `file`"
    if node.kind in ("human", "graph", "loop") and node.is_risky:
        yield "it does nothing itself, so it has no effect"


def _flattened(
    written: Written, files: tuple[str, ...], prefix: str, outer_needs: tuple[Edge, ...], read: Read
) -> Iterator[_Placed]:
    """`files` lead from the outermost graph to this one, whose entries take over `outer_needs`."""
    folder = posixpath.dirname(files[-1])
    fallbacks = {edge.fallback for node in written.nodes.values() for edge in node.needs}
    for name, node in written.nodes.items():
        needs = tuple(_renamed(edge, prefix) for edge in node.needs)
        if name not in fallbacks and not node.forward_needs:
            needs += outer_needs
        # A nested graph or a loop gives way to its own nodes, and stays as one that waits for the last of them.
        inside = f"{prefix}{name}/"
        if node.file is not None:
            path = posixpath.normpath(posixpath.join(folder, node.file))
            if path in files or len(files) == _DEEPEST:
                raise bad_graph(path, f"it holds itself, or is nested more than {_DEEPEST} deep")
            inner = _parse(path, read)
            yield from _flattened(inner, (*files, path), inside, _called_as(name, needs), read)
            needs = tuple(_renamed(edge, inside) for edge in inner.required or _exits(inner))
        elif node.terms is not None and node.step is None:
            inner = _validated(
                f"{files[-1]}, loop {name}", {"goal": written.goal, "nodes": loop_expansion.nodes_of(node.terms)}
            )
            yield from _flattened(inner, files, inside, _called_as(name, needs), read)
            node = Node(kind="graph")
            needs = (Edge(node=f"{inside}decide"),)
        changes = {
            "needs": needs,
            "for_each": node.for_each and prefix + node.for_each,
            "revises": node.revises and tuple(prefix + each for each in node.revises),
        }
        yield _Placed(prefix + name, node.model_copy(update=changes), folder)


def _called_as(name: str, needs: tuple[Edge, ...]) -> tuple[Edge, ...]:
    """A caller knows a nested graph by its name, and not by those of its entries."""
    return tuple(edge.model_copy(update={"callee": edge.callee or name}) for edge in needs)


def _exits(written: Written) -> list[Edge]:
    edges = [edge for node in written.nodes.values() for edge in node.forward_needs]
    needed = {edge.node for edge in edges} | {edge.fallback for edge in edges}
    return [
        Edge(node=name, if_taken=node.kind not in ("human", "loop"))
        for name, node in written.nodes.items()
        if name not in needed
    ]


def _renamed(edge: Edge, prefix: str) -> Edge:
    return edge.model_copy(update={"node": prefix + edge.node, "fallback": edge.fallback and prefix + edge.fallback})
