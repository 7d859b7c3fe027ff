"""What a gateway costs: bytes while idle, threads and memory, reads, and its journal's speed."""

import csv
import json
import socket
import sys
import time
from pathlib import Path
from typing import Any

from .hosts import Fleet, Service, wait_for
from .sites import Site

MONTH_S = 30 * 86_400
# Ethernet, IPv4 and TCP with timestamps.
HEADER_BYTES = 66
BROKER = {"mqtt": "mqtt://127.0.0.1:1883/readings"}
SERVER = ("10.0.0.1", 9000)


def start(source: dict[str, Any], gateways: dict[str, str]) -> Fleet:
    """Gateways, each with its flags, that reach the cloud through either of two hubs."""
    hubs = {"hub1": 5, "hub2": 20}
    links = [{"from": it, "to": hub, "latency_ms": hubs[hub]} for it in gateways for hub in hubs]
    scenario = {
        "nodes": [{"id": name} for name in [*gateways, *hubs, "cloud"]],
        "links": links + [{"from": hub, "to": "cloud"} for hub in hubs],
        "streams": [
            {
                "name": "s",
                "schema": ["ts", "device", "v"],
                "sources": [{"node": [*gateways]} | source],
            }
        ],
        "sinks": [{"name": "out", "node": "cloud", "file": "out.csv", "missing_column": True}],
    }
    fleet = Fleet(scenario, "--allow-address 127.0.0.1:1883 --allow-address {}:{}".format(*SERVER))
    for node in [*gateways, *hubs, "cloud"]:
        fleet.add_worker(node, gateways.get(node, ""))
    return fleet


def sums(size: str, count: int = 1) -> list[str]:
    return [
        f"SELECT COUNT(*) AS n, SUM(v) AS total FROM s WHERE v >= {least}"
        f" WINDOW TUMBLING(ts, SIZE {size}) INTO out"
        for least in range(count)
    ]


def figure(service: Service, file: str, name: str) -> int:
    text = Path(f"/proc/{service.process.pid}/{file}").read_text()
    return int(text.partition(f"{name}:")[2].split()[0])


def idle() -> None:
    gateways, seconds = {"usual": "", "thin": "--heartbeat 30"}, 480
    fleet = start(BROKER, gateways)
    sites = [Site(fleet.hosts[name]) for name in gateways]
    fleet.submit(*sums("10 SEC", 10))
    time.sleep(2)
    for site in sites:
        site.measure(0)
    time.sleep(90)
    before = {name: fleet.hosts[name].traffic() for name in gateways}
    time.sleep(seconds)
    for name, flags in gateways.items():
        size, packets = (
            b - a for a, b in zip(before[name], fleet.hosts[name].traffic(), strict=True)
        )
        payload, whole = (
            it * MONTH_S / seconds / 1e6 for it in (size - packets * HEADER_BYTES, size)
        )
        print(
            f"idle with ten queries, {flags or 'by default'}: {payload:,.0f} MB a month"
            f" of TLS records, {whole:,.0f} MB with all headers"
        )


def queries() -> None:
    fleet = start(BROKER, {"gateway": ""})
    site = Site(fleet.hosts["gateway"])
    fleet.submit(*sums("10 SEC", 500))
    time.sleep(2)
    site.measure(0)
    time.sleep(45)
    for node in ["gateway", "hub1", "cloud"]:
        threads, kib = (figure(fleet.workers[node], "status", it) for it in ["Threads", "VmRSS"])
        print(f"500 idle queries on the {node}: {threads} threads, {kib * 1024 / 1e6:.0f} MB")


def reads() -> None:
    size = Path("in.csv").write_text(
        "".join(f"{n},{n % 100},{n % 977}\n" for n in range(2_000_000))
    )
    fleet = start({"file": "in.csv"}, {"gateway": ""})
    wait_for("the workers", lambda: len(fleet.ask("workers")["workers"]) == len(fleet.workers))
    before = figure(fleet.workers["gateway"], "io", "rchar")
    for sql in sums("1 MIN", 50):
        fleet.ask("queries", {"query": sql})
    wait_for(
        "the end", lambda: all(it["execution"]["state"] == "finished" for it in fleet.queries())
    )
    times = (figure(fleet.workers["gateway"], "io", "rchar") - before) / size
    print(f"50 queries read a file of {size / 1e6:.0f} MB {times:.2f} times")


def journal() -> None:
    piece, pieces, day_ms = range(100_000), 200, 86_400_000
    rows = len(piece) * pieces
    body = "".join(f"TIME,{n % 100},{n % 977}\n" for n in piece).encode()
    fleet = start({"tcp": "{}:{}".format(*SERVER)}, {"gateway": ""})
    with socket.create_server(SERVER) as server:
        [query] = fleet.submit(*sums("1 DAY"))
        with server.accept()[0] as connection:
            began = time.monotonic()
            for number in range(pieces):
                ts = 20_000 * day_ms + number * day_ms // pieces
                connection.sendall(body.replace(b"TIME", str(ts).encode()))
            wait_for("the rows", lambda: fleet.execution(query)["sources"][0]["rows"] == rows)
            print(f"with its journal, over TCP: {rows / (time.monotonic() - began):,.0f} rows/s")
            fleet.workers["hub1"].stop()
            wait_for("the repair", lambda: fleet.execution(query)["execution"]["epoch"] == 2)
    wait_for("the end", lambda: fleet.execution(query)["execution"]["state"] == "finished")
    written = list(csv.reader(Path("out.csv").read_text().splitlines()))[1:]
    is_exact = written == [[str(rows), str(pieces * sum(n % 977 for n in piece)), ""]]
    peak = figure(fleet.workers["gateway"], "status", "VmHWM") * 1024
    print(
        f"a day's window of {rows:,} rows, after the loss of its relay:"
        f" {'exact' if is_exact else json.dumps(written)}; {peak / 1e6:.0f} MB of memory"
    )
    sys.exit(not is_exact)


if __name__ == "__main__":
    {it.__name__: it for it in [idle, queries, reads, journal]}[sys.argv[1]]()
