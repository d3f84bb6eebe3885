"""Times graphs of no-op function nodes, against LangGraph with its SQLite saver and a sync after each step."""

import operator
import sqlite3
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, TypedDict
from uuid import uuid4

import tomlkit
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, StateGraph
from langgraph.types import Send

from benchmarks.household import Bench, new_bench
from benchmarks.measure import Row, compare, interleaved
from nervous.daemon import in_process

CHAIN = 100
WIDTH = 1_000
_NO_OP = {"kind": "function", "function": "f.py:nothing"}


class _State(TypedDict):
    results: Annotated[list[int], operator.add]


def rows(folder: Path, quick: bool) -> Iterator[Row]:
    rounds = 1 if quick else 5
    chain = {f"n{n}": _NO_OP | {"needs": [f"n{n - 1}"] if n else []} for n in range(CHAIN)}
    with new_bench(folder / "graphs") as bench:
        bench.call(bench.owner, "inbox.approve", id="graph")
        ours = partial(_time_nervous, bench, folder)
        ours({"warm": _NO_OP})
        yield compare(
            f"Graph: a chain of {CHAIN}",
            *interleaved(partial(ours, chain), _langgraph_timer(folder, _chain()), rounds),
            "ms",
            1,
        )
        for batch in (1, 50):
            each = _NO_OP | {"needs": ["list"], "for_each": "list", "batch": batch}
            wide = {"list": {"kind": "data", "value": list(range(WIDTH))}, "each": each}
            name = f"Graph: a fan-out of {WIDTH:,}, {'a task for each' if batch == 1 else f'in batches of {batch}'}"
            yield compare(
                name, *interleaved(partial(ours, wide), _langgraph_timer(folder, _fan_out()), rounds), "ms", 3
            )


def _time_nervous(bench: Bench, folder: Path, nodes: dict[str, Any]) -> float:
    files = {
        "g.toml": tomlkit.dumps({"goal": "Nothing", "nodes": nodes}),
        "f.py": "def nothing(given): return given.get('item')",
    }
    began = time.perf_counter()
    run = in_process.call(
        bench.household, "graph.run", {"name": "g.toml", "files": files, "folder": str(folder)}, bench.owner, None
    )
    took = time.perf_counter() - began
    if in_process.call(bench.household, "graph.show", run, bench.owner, None)["state"] != "done":
        raise RuntimeError("the run did not finish")
    return took * 1000


def _langgraph_timer(folder: Path, graph: Any) -> Callable[[], float]:
    connection = sqlite3.connect(folder / f"{uuid4()}.db", check_same_thread=False)
    connection.execute("PRAGMA journal_mode = WAL")
    connection.execute("PRAGMA synchronous = FULL")
    compiled = graph.compile(checkpointer=SqliteSaver(connection))

    def run() -> float:
        began = time.perf_counter()
        config = {"configurable": {"thread_id": str(uuid4())}, "recursion_limit": 2 * CHAIN}
        compiled.invoke({"results": []}, config, durability="sync")
        return (time.perf_counter() - began) * 1000

    return run


def _chain() -> Any:
    graph: Any = StateGraph(_State)
    names = [f"n{n}" for n in range(CHAIN)]
    for before, name in pairwise([START, *names]):
        graph.add_node(name, lambda state: {})
        graph.add_edge(before, name)
    return graph


def _fan_out() -> Any:
    graph: Any = StateGraph(_State)
    graph.add_node("each", lambda item: {"results": [item]})
    graph.add_conditional_edges(START, lambda state: [Send("each", item) for item in range(WIDTH)])
    return graph
