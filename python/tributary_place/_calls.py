"""Read, generate, embed, place and check."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Unpack

import pyarrow as pa

from . import _inputs, _native
from ._errors import translated, warn, worded
from ._keywords import Fitting, Judging, Placing, Reading, as_json, given
from ._network import Embedding, Network
from ._results import Plan, Result, Tree, Verdict, result
from ._table import Table

STRATEGIES, POLICIES = (tuple(names) for names in _native.catalog())


def read(source: object, **keywords: Unpack[Reading]) -> Network:
    """Reads a network from any file that the command reads, or from what is in memory.

    That may be a data frame, a dict of columns or a list of rows; a square NumPy array of
    latencies, or another with each node's coordinates; a networkx graph; or a scenario as a dict.
    `rtt` and `links` take the same, and `rtt` also a list of them, oldest first.
    """
    return network_of(source, given("read", keywords, Reading))


def network_of(
    source: Any, keywords: dict[str, Any], stored: _native.Stored | None = None
) -> Network:
    """Takes the keywords for reading out of `keywords`."""
    reading = {key: keywords.pop(key) for key in Reading.__annotations__ if key in keywords}
    if isinstance(source, Network):
        if reading:
            raise TypeError(f"this network has been read already; give {min(reading)} to read()")
        return source
    source = source.nodes if isinstance(source, Embedding) else source
    rtt = reading.get("rtt", [])
    is_history = isinstance(rtt, list | tuple) and not (rtt and isinstance(rtt[0], Mapping))
    history = list(rtt) if is_history else [rtt]
    if any(_inputs.is_matrix(it) for it in history or [source]):
        reading.setdefault("read_as", "matrix")
    main = _inputs.source(source, "the network")
    matrices = [_inputs.source(it, "rtt") for it in history]
    links, streams = (
        _inputs.source(reading[it], it) if it in reading else None for it in ("links", "streams")
    )
    with translated():
        native = _native.read(main, matrices, links, streams, as_json(reading), stored)
    name = os.fspath(main) if isinstance(main, Path) else main[0]
    network = Network(native, name, _has_integer_ids(source, main, native.first_id))
    idle = [note for note in network.notes if "has no effect" in note]
    warn([*(worded(it) for it in native.remarks()[1]), *idle])
    return network


def _has_integer_ids(given: Any, source: _native.Source, first_id: str) -> bool:
    """Whether the user's ids are numbers, so that the results join the user's tables."""
    if _inputs.is_graph(given):
        return all(hasattr(node, "__index__") and not isinstance(node, bool) for node in given)
    if isinstance(source, Path) or not isinstance(source[1], pa.Table):
        return _inputs.is_matrix(given)
    first_row = [column[0].as_py() for column in source[1].columns]
    return first_id.removeprefix("-").isdigit() and first_id not in first_row


def generate(
    nodes: int,
    *,
    regime: Literal["even", "light", "heavy", "tight"] | None = None,
    shape: Literal["blobs", "fog"] | None = None,
    capacity_sigma: float | None = None,
    seed: int | None = None,
) -> Network:
    """A synthetic network whose sink is named `sink`. A fog has links, a stream and a query."""
    keywords = {
        "nodes": nodes,
        "regime": regime,
        "shape": shape,
        "capacity_sigma": capacity_sigma,
        "seed": seed,
    }
    with translated():
        return Network(_native.generate(as_json(keywords)), "a generated network", False)


def embed(latencies: object, **keywords: Unpack[Fitting]) -> Embedding:
    """Fits coordinates to a matrix, or to a list `from`, `to`, `rtt`."""
    options, source = given("embed", keywords, Fitting), _inputs.source(latencies, "the latencies")
    if _inputs.is_matrix(latencies):
        options.setdefault("read_as", "matrix")
    with translated():
        network, positions, text = _native.embed(source, as_json(options))
    summary = json.loads(text)
    notes, warnings = ([worded(it) for it in summary[key]] for key in ("notes", "warnings"))
    warn(warnings)
    nodes = Table(positions, _has_integer_ids(latencies, source, network.first_id))
    accuracy, bad_nodes, device = summary["accuracy"], summary["bad_nodes"], summary["device"]
    return Embedding(nodes, accuracy, bad_nodes, device, notes, warnings, network)


def named(choice: object) -> _native.Named:
    """A strategy or a policy by its name, or a policy's file or dict."""
    if isinstance(choice, str) and not os.path.splitext(choice)[1]:
        return choice
    return [_inputs.document(choice, "the policy")]


def place(
    network: object,
    *,
    strategy: str | None = None,
    policy: str | os.PathLike[str] | Mapping[str, object] | None = None,
    **keywords: Unpack[Placing],
) -> Any:
    """Builds an aggregation tree, or places queries: those of `query`, or else the scenario's.

    `network` is anything that `read` takes, or its result. `strategy` is one of `STRATEGIES`, and
    `policy` one of `POLICIES`, a policy's file, or its content. It returns a `Tree`, or for queries
    a `Plan`, and raises `Refused` if no valid placement is found.
    """
    options = given("place", keywords, Placing)
    if strategy is not None and policy is not None:
        raise TypeError("give strategy or policy, not both; tree_strategy places a policy's trees")
    if not isinstance(strategy, str | None):
        raise TypeError(
            "strategy is a name; compare() runs a function, and check() judges its tree"
        )
    choice = strategy if policy is None else named(policy)
    network, query = network_of(network, options), _inputs.queries(options.get("query"))
    with translated():
        return result(_native.place(network._native, query, choice, as_json(options)), network)


def stored(plan: Any, has_queries: bool) -> _native.Stored:
    """A result, a file, a table of links, `{node: parent}`, pairs, or a directed graph."""
    if isinstance(plan, Result):
        source: _native.Source = ("the plan", plan._native.file("json"))
    elif isinstance(plan, Mapping) and isinstance(plan.get("operators"), list):
        source = _inputs.document(plan, "the plan")
    elif isinstance(plan, str | os.PathLike):
        source = Path(plan)
    else:
        source = ("the table", _inputs.table(_links(plan), "the tree"))
    with translated():
        return _native.Stored(source, has_queries)


def _links(tree: Any) -> object:
    if _inputs.is_graph(tree):
        if not tree.is_directed():
            raise TypeError("a tree's graph is directed, from each node to its parent")
        tree = list(tree.edges(data="load"))
    elif isinstance(tree, Mapping) and not hasattr(tree.get("parent"), "__len__"):
        tree = list(tree.items())
    if not isinstance(tree, list) or not all(isinstance(link, tuple | list) for link in tree):
        return tree
    rows = [(*link, None)[:3] for link in tree if link[1] is not None]
    ends = {title: [str(row[at]) for row in rows] for at, title in enumerate(["node", "parent"])}
    return {**ends, "load": [row[2] for row in rows]}


def check(network: object, plan: object, **keywords: Unpack[Judging]) -> Verdict:
    """Judges a tree or a plan, which may come from anywhere.

    A tree may be a table `node`, `parent` and optionally `load`, a dict from each node to its
    parent, a list of such pairs, or a directed networkx graph. A `Tree`, a `Plan` or a JSON plan
    brings its sink, its queries and its limits along.
    """
    options = given("check", keywords, Judging)
    query = _inputs.queries(options.get("query"))
    file = stored(plan, bool(query))
    network = network_of(network, options, file)
    with translated():
        solution, violations = _native.check(network._native, file, query, as_json(options))
    judged: Tree | Plan | None = result(solution, network) if solution else None
    return Verdict(json.loads(violations), judged)
