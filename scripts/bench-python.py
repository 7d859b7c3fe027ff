"""Times the Python package on a data frame, against the command on the same nodes' CSV.

Usage: python scripts/bench-python.py TRIBUTARY [NODES]

It needs pandas, Polars and a wheel of the package. Each side is run in turn, and the median counts.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import tributary_place as tp

ROUNDS = 9


def seconds(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return time.perf_counter() - started


def main(program: str, nodes: int, folder: Path) -> None:
    def command(*arguments: object) -> None:
        subprocess.run([program, *map(str, arguments)], check=True, capture_output=True)

    table, tree = folder / "nodes.csv", folder / "tree.csv"
    command("generate", "--nodes", nodes, "--out", table)
    rows = tp.read(table).nodes
    frame, polars = rows.to_pandas(), rows.to_polars()
    calls: dict[str, Callable[[], object]] = {
        "the command": lambda: command("place", table),
        "place(pandas)": lambda: tp.place(frame),
        "place(Polars)": lambda: tp.place(polars),
        "the command with --out": lambda: command("place", table, "--out", tree),
        "place(pandas).links.to_pandas()": lambda: tp.place(frame).links.to_pandas(),
    }
    rounds = [[seconds(call) for call in calls.values()] for _ in range(ROUNDS)]
    for name, times in zip(calls, zip(*rounds, strict=True), strict=True):
        print(f"{name:<34}{statistics.median(times):.3f} s ({min(times):.3f} to {max(times):.3f})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(sys.argv[1], int(sys.argv[2]) if len(sys.argv) > 2 else 1_000_000, Path(scratch))
