"""Turns what users have (paths, frames, arrays, graphs, dicts) into what the native half reads."""

from __future__ import annotations

import io
import itertools
import json
import math
import os
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ._errors import InputError
from ._keywords import plain

if TYPE_CHECKING:
    from ._native import Source

_ROW = (list, tuple)


def _is(value: object, module: str, name: str) -> bool:
    """Asks without importing a library that the user has not."""
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def is_graph(value: object) -> bool:
    return _is(value, "networkx", "Graph")


def is_matrix(value: Any) -> bool:
    """Whether it is a square array, or a frame whose rows have the names of its columns."""
    if _is(value, "pandas", "DataFrame"):
        return bool(value.index.equals(value.columns))
    return isinstance(value, np.ndarray) and value.ndim == 2 and len(set(value.shape)) == 1


def source(value: Any, what: str) -> Source:
    """A network, or an input beside one. `what` names the argument."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if isinstance(value, bytes):
        return "the content", value
    if is_graph(value):
        return "the graph", _json(_node_link(value))
    if isinstance(value, np.ndarray) and value.dtype.names is None:
        return _array(value)
    if isinstance(value, Mapping) and {"nodes", "streams", "sinks", "workers"} & value.keys():
        return "the scenario", _json(value)
    return "the table" if what.startswith("the ") else f"the {what} table", table(value, what)


def table(value: Any, what: str) -> pa.Table:
    """A frame, a dict of columns, or a list of rows."""
    try:
        if _is(value, "pandas", "Series"):
            value = value.to_frame()
        if _is(value, "pandas", "DataFrame"):
            return _of_pandas(value)
        if hasattr(value, "__arrow_c_stream__"):
            return pa.table(value)
        if isinstance(value, np.ndarray) and value.dtype.names:
            value = {name: value[name] for name in value.dtype.names}
        if isinstance(value, list) and value and all(isinstance(row, Mapping) for row in value):
            titles = dict.fromkeys(title for row in value for title in row)
            value = {title: [row.get(title) for row in value] for title in titles}
        elif isinstance(value, list) and value and all(isinstance(it, _ROW) for it in value):
            value = dict(enumerate(map(list, itertools.zip_longest(*value))))
        if isinstance(value, Mapping):
            return pa.table({str(title): _column(cells) for title, cells in value.items()})
    except pa.ArrowException as error:
        raise InputError(f"{what} is no table: {error}") from None
    kinds = "a path, a data frame, a NumPy array, a networkx graph, a dict or a list of rows"
    raise TypeError(f"{what} must be {kinds}, not {type(value).__name__}")


def _column(cells: Any) -> pa.Array:
    try:
        return pa.array(cells, from_pandas=True)
    except (pa.ArrowInvalid, pa.ArrowTypeError):
        # Ids such as "sink", 1 and 2 have no common type.
        return pa.array(None if cell is None or cell != cell else str(cell) for cell in cells)


def _of_pandas(frame: Any) -> pa.Table:
    """With the index in front, as in `to_csv`, unless that only counts the rows."""
    titles = [str(title) for title in frame.columns]
    columns = [_column(cells) for _, cells in frame.items()]
    index = frame.index
    only_counts = _is(index, "pandas", "RangeIndex") and index.start == 0 and index.step == 1
    # Sorting and filtering leave row numbers behind, which yield to a column of ids.
    only_counts |= index.dtype.kind == "i" and any(it.lower().endswith("id") for it in titles)
    if not only_counts or index.name is not None or is_matrix(frame):
        levels = range(index.nlevels)
        titles[:0] = ["" if name is None else str(name) for name in index.names]
        columns[:0] = [_column(index.get_level_values(level)) for level in levels]
    return pa.table(columns, names=titles)


def _array(array: np.ndarray[Any, Any]) -> Source:
    """A square holds latencies. Any other array has a row of coordinates for each node."""
    if array.ndim != 2 or array.dtype.kind not in "iuf" or not array.size:
        raise InputError(
            f"an array holds numbers in two dimensions, not {array.dtype} in {array.shape}"
        )
    numbers = np.asarray(np.ma.filled(array.astype(float), np.nan))
    columns = {f"x{axis}": cells for axis, cells in enumerate(numbers.T, 1)}
    if not is_matrix(array):
        return "the table", pa.table({"id": np.arange(len(array)), **columns})
    text = io.BytesIO()
    pyarrow.csv.write_csv(pa.table(columns), text, pyarrow.csv.WriteOptions(include_header=False))
    return "the matrix", text.getvalue()


def _node_link(graph: Any) -> dict[str, object]:
    of_node, of_edge = (graph.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
    nodes = graph.nodes(data=True)
    return {
        "directed": graph.is_directed(),
        "nodes": [{"id": str(node), "properties": of_node | data} for node, data in nodes],
        "links": [
            {"source": str(sender), "target": str(receiver), "properties": of_edge | data}
            for sender, receiver, data in graph.edges(data=True)
        ],
    }


def _finite(value: object) -> object:
    """JSON has no NaN, which stands for no value, and no infinity, which stands for no limit."""
    if isinstance(value, Mapping):
        return {str(key): _finite(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else "unlimited" if value > 0 else "-inf"
    return value if isinstance(value, str | int | float | None) else _finite(plain(value))


def _json(value: object) -> bytes:
    return json.dumps(_finite(value)).encode()


def document(value: Any, name: str) -> Source:
    """A policy or a plan: its file, or its content as a dict."""
    return (name, _json(value)) if isinstance(value, Mapping) else source(value, name)


def changes(value: Any) -> Source:
    """A file of changes, one change as a dict, or several, also as a frame's rows."""
    if isinstance(value, str | os.PathLike):
        return Path(value)
    if _is(value, "pandas", "DataFrame") or hasattr(value, "__arrow_c_stream__"):
        rows = table(value, "the changes").to_pylist()
        value = [{key: it for key, it in row.items() if key and it is not None} for row in rows]
    lines = []
    for change in [value] if isinstance(value, Mapping) else value:
        if not isinstance(change, Mapping):
            raise TypeError(f"a change is a dict, not {type(change).__name__}")
        ids = {key: str(change[key]) for key in ("id", "from", "to") if key in change}
        lines.append(json.dumps({**change, **ids}, default=plain))
    return "the changes", "\n".join(lines).encode()


def queries(value: Any) -> list[Source] | None:
    """SQL, a `Path` to SQL, or a list of these. `False` leaves a scenario's queries out."""
    if value is None or value is False:
        return None if value is None else []
    parts = list(value) if isinstance(value, list | tuple) else [value]
    if not all(isinstance(part, str | os.PathLike) for part in parts):
        raise TypeError("query must be SQL, a Path, a list of these, or False")
    return [("the query", it.encode()) if isinstance(it, str) else Path(it) for it in parts]
