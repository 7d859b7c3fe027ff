"""Strategies, policies and the user's own functions, side by side."""

from __future__ import annotations

import base64
import html
import json
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any, Unpack

import pyarrow as pa

from . import _files, _inputs, _native
from ._calls import named, network_of, stored
from ._errors import InputError, translated, warn, worded
from ._keywords import Placing, as_json, given
from ._table import Table, as_html


class Comparison:
    """How each entry fared under the same judge. Valid trees come first, the fastest on top."""

    def __init__(self, native: _native.Comparison) -> None:
        self._native = native
        self.entries: list[dict[str, Any]] = json.loads(native.summary())["entries"]
        """With the keys of the command's `--json`."""
        warn(worded(it) for it in native.warnings)

    @cached_property
    def table(self) -> Table:
        """A row for each entry, with its figures in columns such as `latency_ms.mean`."""
        keys = ("name", "status", "rank", "seconds", "reason")
        rows = [
            {key: it.get(key) for key in keys} | dict(_figures(it["metrics"]))
            for it in self.entries
        ]
        return Table(_inputs.table(rows, "the entries") if rows else pa.table({"name": []}))

    def __getitem__(self, name: str) -> dict[str, Any]:
        return {entry["name"]: entry for entry in self.entries}[name]

    def write(self, path: str | os.PathLike[str]) -> None:
        """Writes the report, which is one `.html` page with the table and the pictures."""
        if not os.fspath(path).lower().endswith((".html", ".htm")):
            raise InputError("a report's name ends in .html")
        _files.write(path, lambda _: self._native.report())

    def _rows(self) -> tuple[list[str], list[list[str]]]:
        titles, cells = self._native.cells()
        rows = [
            [entry["name"], entry["status"], *(row or [""] * len(titles))]
            for entry, row in zip(self.entries, cells, strict=True)
        ]
        return ["", "status", *titles], rows

    def _remarks(self) -> list[str]:
        """What the figures are, and why an entry has none or is not valid."""
        lines = [self._native.setting()]
        if any("delta_ms" in (it["metrics"] or {}) and it["rank"] for it in self.entries):
            lines[0] += ". Latencies are deltas over direct transmission, in ms."
        for entry in self.entries:
            faults = [example for it in entry["violations"] for example in it["examples"][:1]]
            lines += [
                f"{entry['name']}: {worded(it)}" for it in [entry.get("reason"), *faults] if it
            ]
        return lines

    def __repr__(self) -> str:
        titles, rows = self._rows()
        widths = [max(map(len, column)) for column in zip(titles, *rows, strict=True)]
        lines = ("  ".join(map(str.rjust, row, widths)) for row in [titles, *rows])
        return "\n".join([*lines, *self._remarks()])

    def _repr_html_(self) -> str:
        page = as_html(*self._rows()) + f"<p>{'<br>'.join(map(html.escape, self._remarks()))}</p>"
        if chart := self._native.chart():
            picture = base64.b64encode(chart.encode()).decode()
            page += f'<img alt="Latency distributions" src="data:image/svg+xml;base64,{picture}">'
        return page


def _figures(value: object, title: str = "") -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _figures(inner, f"{title}.{key}" if title else key)
    elif isinstance(value, int | float):
        yield title, value


def compare(
    network: object,
    strategies: Iterable[object] | Mapping[str, object] | None = None,
    **keywords: Unpack[Placing],
) -> Comparison:
    """Runs all strategies, or for queries all policies; or else those of `strategies`.

    That is a list, or a dict by name. An item is the name of a strategy or a policy, a policy's
    file or dict, a result that `check` takes, or a function. A function is called with the
    `Network` and the sink's id (`None` for queries), is timed, and returns such a result.
    """
    options = given("compare", keywords, Placing)
    network, query = network_of(network, options), _inputs.queries(options.get("query"))
    has_queries = network._native.has_queries if query is None else bool(query)
    built_in: list[tuple[str | None, _native.Named]] = []
    own: list[tuple[str, _native.Stored, float | None]] = []
    for name, item in _items(strategies):
        if _is_choice(item):
            built_in.append((name, named(item)))
            continue
        name, seconds = name or getattr(item, "__name__", None) or f"own-{len(own) + 1}", None
        if callable(item):
            with translated():
                wanted = str(options["sink"]) if "sink" in options else None
                sink: Any = None if has_queries else network._native.sink(wanted)
            started = time.perf_counter()
            item = item(network, int(sink) if sink and network._has_integer_ids else sink)
            seconds = time.perf_counter() - started
        own.append((name, stored(item, has_queries), seconds))
    chosen = None if strategies is None else built_in
    with translated():
        return Comparison(
            _native.compare(network._native, network._name, query, chosen, own, as_json(options))
        )


def _items(strategies: Any) -> list[tuple[str | None, Any]]:
    if isinstance(strategies, Mapping):
        return [(str(name), item) for name, item in strategies.items()]
    is_one = isinstance(strategies, str) or callable(strategies)
    return [(None, item) for item in ([strategies] if is_one else strategies or [])]


def _is_choice(item: object) -> bool:
    """Whether it names a strategy or is a policy, rather than a result."""
    if isinstance(item, str | os.PathLike):
        return os.path.splitext(item)[1] in ("", ".yaml", ".yml")
    return isinstance(item, Mapping) and ("paths" in item or "path" in item)
