"""Networks, and coordinates that were fitted to measurements."""

from __future__ import annotations

import os
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _files, _native
from ._errors import translated, worded
from ._table import Table


class Network:
    """Nodes with their latencies, and any streams. Read it once, and place on it many times."""

    def __init__(self, native: _native.Network, name: str, has_integer_ids: bool) -> None:
        self._native, self._name, self._has_integer_ids = native, name, has_integer_ids

    @cached_property
    def notes(self) -> list[str]:
        """What the reader assumed."""
        return [worded(note) for note in self._native.remarks()[0]]

    @cached_property
    def nodes(self) -> Table:
        """A row for each node. A capacity without a value is unlimited."""
        with translated():
            return Table(self._native.nodes(), self._has_integer_ids)

    @cached_property
    def links(self) -> Table | None:
        """A row for each one-way link, or `None` if every node can reach every other."""
        if self._native.link_count is None:
            return None
        with translated():
            return Table(self._native.links(), self._has_integer_ids)

    def latencies(
        self, senders: Iterable[Hashable] | None = None, receivers: Iterable[Hashable] | None = None
    ) -> NDArray[np.float64]:
        """The milliseconds of one hop from each sender (a row) to each receiver (a column).

        By default these are all nodes, in their order. Where there is no link, it is infinite.
        """
        if isinstance(senders, str) or isinstance(receivers, str):
            raise TypeError('senders and receivers are lists of ids, such as ["sink"]')
        rows, columns = (
            ids if ids is None else [str(it) for it in ids] for ids in (senders, receivers)
        )
        with translated():
            cells = np.frombuffer(bytearray(self._native.latencies(rows, columns)))
        return cells.reshape([len(self if ids is None else ids) for ids in (rows, columns)])

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes a scenario as `.yaml` or `.json`, or the nodes and links as `.graphml`."""
        _files.write(path, self._native.file)

    def __len__(self) -> int:
        return self._native.node_count

    def __repr__(self) -> str:
        links = self._native.link_count
        size = f"{len(self):,} nodes" + ("" if links is None else f" and {links:,} one-way links")
        return "\n".join([f"<Network of {size}>", *(f"note: {note}" for note in self.notes)])

    def _repr_svg_(self) -> str | None:
        return self._native.picture()


@dataclass(frozen=True)
class Embedding:
    """Coordinates and heights, which predict the latencies that were not measured."""

    nodes: Table
    """The id, the coordinates and the height of each node. `place` takes it."""
    accuracy: dict[str, Any]
    bad_nodes: list[str]
    """Those that report impossibly low latencies, the worst first."""
    device: str
    notes: list[str]
    warnings: list[str]
    _network: _native.Network = field(repr=False)

    def _repr_svg_(self) -> str | None:
        return self._network.picture()
