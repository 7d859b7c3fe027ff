"""Tables on their way out."""

from __future__ import annotations

import contextlib
import html
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import pyarrow as pa

if TYPE_CHECKING:
    import pandas
    import polars

    from ._native import ArrowStream

_ID_COLUMNS = ("id", "node", "parent", "backup", "from", "to")
_SHOWN_ROWS = 10


class Table:
    """Rows in Arrow's form, which pandas, Polars and DuckDB all take."""

    def __init__(self, rows: ArrowStream, has_integer_ids: bool = False) -> None:
        table = pa.table(rows)
        for at, title in enumerate(table.column_names):
            if has_integer_ids and title in _ID_COLUMNS:
                # A node that joined later may have a name, and a split stream several parents.
                with contextlib.suppress(pa.ArrowInvalid):
                    numbers = table[at].cast(pa.int64())
                    if numbers.cast(table[at].type).equals(table[at]):
                        table = table.set_column(at, title, numbers)
        self._table = table

    @property
    def columns(self) -> list[str]:
        return list(self._table.column_names)

    def to_arrow(self) -> pa.Table:
        return self._table

    def to_pandas(self) -> pandas.DataFrame:
        return self._table.to_pandas()

    def to_polars(self) -> polars.DataFrame:
        import polars

        return polars.DataFrame(self)

    def to_dicts(self) -> list[dict[str, Any]]:
        return list(self._table.to_pylist())

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._table.__arrow_c_stream__(requested_schema)

    def __len__(self) -> int:
        return len(self._table)

    def __repr__(self) -> str:
        return f"<Table of {len(self):,} rows: {', '.join(self.columns)}>"

    def _repr_html_(self) -> str:
        top = self._table.slice(0, _SHOWN_ROWS)
        rows = zip(*(column.to_pylist() for column in top.columns), strict=True)
        return as_html(self.columns, rows) + f"<p>{len(top):,} of {len(self):,} rows</p>"


def as_html(titles: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    def line(tag: str, cells: Sequence[object]) -> str:
        texts = (
            "" if it is None else f"{it:g}" if isinstance(it, float) else str(it) for it in cells
        )
        return "<tr>" + "".join(f"<{tag}>{html.escape(text)}</{tag}>" for text in texts) + "</tr>"

    body = "".join(line("td", row) for row in rows)
    return f"<table><thead>{line('th', titles)}</thead><tbody>{body}</tbody></table>"
