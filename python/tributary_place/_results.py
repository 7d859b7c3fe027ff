"""Trees and plans that the judge has checked."""

from __future__ import annotations

import json
import os
from collections.abc import Hashable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, Unpack

from . import _files, _inputs, _native
from ._errors import translated, warn, worded
from ._keywords import Moving, as_json, given
from ._network import Network
from ._table import Table

if TYPE_CHECKING:
    import networkx


class Result:
    """What a tree and a plan have in common."""

    def __init__(self, native: _native.Solution, network: Network) -> None:
        self._native, self._origin = native, network
        summary = json.loads(native.summary)
        self.metrics: dict[str, Any] = summary["metrics"]
        """The judge's figures, with the keys of the command's `--json`."""
        self.violations: list[dict[str, Any]] = summary["violations"]
        """The limits that it breaks. Only a baseline's tree, or one that was given, can."""
        self.valid: bool = not self.violations
        self.strategy: str = summary["strategy"]
        self.sink: str = summary["sink"]
        self.limits: dict[str, Any] = summary["limits"]
        self.seed: int = summary["seed"]
        self.device: str = summary["device"]
        self.proven_optimal: bool = summary["proven_optimal"]
        self.seconds: float | None = summary.get("seconds")
        """How long `place` took, without reading."""
        self.backtest: dict[str, Any] | None = summary.get("backtest")
        self.moves: dict[str, Any] | None = summary.get("moves")
        """What the repair that made it has moved."""
        self.notes: list[str] = network.notes + [worded(it) for it in summary.get("notes", [])]
        """What was assumed of the input."""
        self.warnings: list[str] = [worded(it) for it in summary["warnings"]]
        warn(self.warnings)

    @cached_property
    def network(self) -> Network:
        """What it lies on, with any changes that repairs have made."""
        with translated():
            return Network(
                self._native.network(), self._origin._name, self._origin._has_integer_ids
            )

    @cached_property
    def links(self) -> Table:
        """A row for each link that is used. A tree has `node`, `parent` and `load`."""
        with translated():
            return Table(self._native.links(), self._origin._has_integer_ids)

    @cached_property
    def nodes(self) -> Table:
        """A row for each node: its part, where it sends, and its load."""
        with translated():
            return Table(self._native.nodes(), self._origin._has_integer_ids)

    def repair(self, changes: object, **keywords: Unpack[Moving]) -> Self:
        """The result after a batch of changes, such as `{"op": "remove-node", "id": "n7"}`.

        Only what they touch moves, and this one stays as it is.
        """
        options = as_json(given("repair", keywords, Moving))
        with translated():
            return type(self)(self._native.repair(_inputs.changes(changes), options), self._origin)

    def to_networkx(self) -> networkx.DiGraph:
        """The nodes and the links that are used, with their columns as attributes."""
        import networkx

        def filled(row: dict[str, Any]) -> dict[str, Any]:
            return {title: value for title, value in row.items() if value is not None}

        graph, (sender, receiver, *_) = networkx.DiGraph(), self.links.columns
        graph.add_nodes_from((row.pop("id"), filled(row)) for row in self.nodes.to_dicts())
        links = self.links.to_dicts()
        graph.add_edges_from((row.pop(sender), row.pop(receiver), filled(row)) for row in links)
        return graph

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes the file that the command's `--out` would, by the name's extension."""
        _files.write(path, self._native.file)

    def __repr__(self) -> str:
        verdict = "valid" if self.valid else f"{len(self.violations)} violations"
        mean = self.metrics["latency_ms"]["mean"]
        return f"<{type(self).__name__} by {self.strategy}: {verdict}, mean latency {mean:.6g} ms>"

    def _repr_svg_(self) -> str:
        with translated():
            return self._native.file("svg").decode()


class Tree(Result):
    """An aggregation tree."""

    def live(self, **keywords: Unpack[Moving]) -> LiveTree:
        """A tree that starts from this one, and follows change after change."""
        return LiveTree(self, **keywords)


class Plan(Result):
    """Queries, with every operator on a node."""

    @cached_property
    def operators(self) -> list[dict[str, Any]]:
        """As in the plan's JSON."""
        with translated():
            return list(json.loads(self._native.file("json"))["operators"])

    def explain(self, most: int = 10_000) -> dict[str, Any]:
        """Which rule put each of at most so many operators and routes where it is."""
        with translated():
            return dict(json.loads(self._native.explain(most)))


def result(native: _native.Solution, network: Network) -> Tree | Plan:
    return (Tree if json.loads(native.summary)["is_tree"] else Plan)(native, network)


class LiveTree:
    """A tree that stays valid while its network changes. A change costs what it affects."""

    def __init__(self, tree: Tree, **keywords: Unpack[Moving]) -> None:
        self._origin = tree._origin
        with translated():
            self._native = _native.Live(tree._native, as_json(given("live", keywords, Moving)))

    def apply(self, changes: object) -> dict[str, Any]:
        """Applies a batch, and returns who `moved`, `joined` and `left`.

        After an error, nothing has changed. Ctrl-C takes effect once the batch is applied.
        """
        with translated():
            moves: dict[str, Any] = json.loads(self._native.apply(_inputs.changes(changes)))
        warn(worded(it) for it in moves.pop("warnings"))
        return moves

    def parents(self, node: Hashable) -> list[str]:
        """The ids that a node sends to: none for the sink, an idle relay or an unknown id."""
        with translated():
            return self._native.parents(str(node))

    def snapshot(self) -> Tree:
        """The tree as it is now, judged. It takes time in proportion to the network."""
        with translated():
            return Tree(self._native.snapshot(), self._origin)

    def _repr_svg_(self) -> str:
        return self.snapshot()._repr_svg_()


@dataclass(frozen=True)
class Verdict:
    """What `check` found. It is true if the tree or the plan is valid."""

    violations: list[dict[str, Any]]
    result: Tree | Plan | None
    """`None` if a stream is lost or counted twice, so that there are no figures."""

    @property
    def valid(self) -> bool:
        return not self.violations

    @property
    def metrics(self) -> dict[str, Any] | None:
        return self.result.metrics if self.result else None

    def __bool__(self) -> bool:
        return self.valid

    def _repr_svg_(self) -> str | None:
        return self.result._repr_svg_() if self.result and self.valid else None
