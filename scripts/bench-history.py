#!/usr/bin/env python3
"""Plans trees on the first matrices of a history, and judges them on the following ones.

    scripts/bench-history.py PROGRAM KNOWN AHEAD MATRIX... -- FLAGS

Trees to 20 sinks are planned on the first KNOWN matrices and judged on the next AHEAD. The start
then moves on by AHEAD while matrices are left. The program's own choice of a statistic stands
beside four simple ones. A matrix has no header, and a cell of 0 is not measured.
"""

import csv
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

Matrix = list[list[float]]
SINKS = 20
SIMPLE: dict[str, Callable[[list[float]], float]] = {
    "last": lambda samples: samples[-1],
    "mean": statistics.fmean,
    "median of 3": lambda samples: statistics.median(samples[-3:]),
    "median of all": statistics.median,
}


def read(path: str) -> Matrix:
    lines = Path(path).read_text().splitlines()
    return [[float(cell) for cell in line.replace(",", " ").split()] for line in lines if line]


def reduced(history: list[Matrix], statistic: Callable[[list[float]], float]) -> Matrix:
    def cell(samples: tuple[float, ...]) -> float:
        measured = [sample for sample in samples if sample > 0]
        return statistic(measured) if measured else 0.0

    return [[cell(it) for it in zip(*rows, strict=True)] for rows in zip(*history, strict=True)]


def gain(parents: dict[int, int], sink: int, later: Matrix) -> float:
    """The mean over the sources whose path and direct link were both measured."""

    def path(node: int) -> list[float]:
        return [] if node == sink else [later[node][parents[node]], *path(parents[node])]

    pairs = [(later[node][sink], path(node)) for node in parents]
    gains = [direct - sum(hops) for direct, hops in pairs if min(direct, *hops) > 0]
    return statistics.fmean(gains) if gains else 0.0


def main() -> None:
    split = sys.argv.index("--")
    program, first, ahead, *paths = sys.argv[1:split]
    history = [read(path) for path in paths]
    gains: dict[str, list[float]] = {}
    with tempfile.TemporaryDirectory() as folder:
        nodes = Path(folder, "nodes.csv")
        nodes.write_text("id\n" + "".join(f"{node}\n" for node in range(len(history[0]))))
        for known in range(int(first), len(history), int(ahead)):
            inputs = {"backtest": paths[:known]}
            for name, statistic in SIMPLE.items():
                inputs[name] = [f"{folder}/{name}.csv"]
                with open(inputs[name][0], "w", newline="") as file:
                    csv.writer(file).writerows(reduced(history[:known], statistic))
            for sink in range(0, len(history[0]), len(history[0]) // SINKS)[:SINKS]:
                for name, files in inputs.items():
                    command = [program, "place", str(nodes), *(f"--rtt={file}" for file in files)]
                    command += ["--sink", str(sink), "--no-split", "--out", "-"]
                    tree = subprocess.run(
                        command + sys.argv[split + 1 :], capture_output=True, text=True, check=True
                    )
                    rows = csv.DictReader(tree.stdout.splitlines())
                    parents = {int(row["node"]): int(row["parent"]) for row in rows}
                    later = history[known : known + int(ahead)]
                    gains.setdefault(name, []).extend(gain(parents, sink, it) for it in later)
    for name, values in gains.items():
        print(f"{name:<14}{statistics.fmean(values):9.4f} below direct, in the matrices' unit")


main()
