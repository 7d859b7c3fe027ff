"""One field trial: six gateways, two hubs and a cloud node under seeded faults."""

import json
import sys
import threading
import time
from pathlib import Path
from random import Random
from typing import Any

from .faults import MOST_AHEAD_S, Fault, schedule
from .hosts import Fleet, Host, Service, run, wait_for
from .judge import WINDOW_MS, differences
from .sites import ROWS_PER_S, Site

GATEWAYS = [f"gw{number}" for number in range(1, 7)]
MOST_DELAY_S = 5
SETTLING_S = 240
WINDOWS = (
    "SELECT start, device, COUNT(*) AS n, SUM(v) AS total, MIN(v) AS low, MAX(v) AS high"
    f" FROM readings GROUP BY device WINDOW TUMBLING(ts, SIZE {WINDOW_MS} MS)"
)


def scenario() -> dict[str, Any]:
    uplinks = [
        {"from": gateway, "to": hub, "latency_ms": 5 if number % 2 == side else 20}
        for number, gateway in enumerate(GATEWAYS)
        for side, hub in enumerate(["hub1", "hub2"])
    ]
    source = {"tier": "gateway", "rate": ROWS_PER_S, "mqtt": "mqtt://127.0.0.1:1883/readings"}
    schema = ["ts", {"name": "site", "type": "varsized"}, "id", "device", "v"]
    table = {"url": "postgresql://postgres@127.0.0.1:5432/postgres", "table": "windows"}
    return {
        "format": 2,
        "nodes": [{"id": name, "tier": "gateway"} for name in GATEWAYS]
        + [{"id": name} for name in ["hub1", "hub2", "cloud"]],
        "links": uplinks + [{"from": hub, "to": "cloud"} for hub in ["hub1", "hub2"]],
        "streams": [{"name": "readings", "schema": schema, "sources": [source]}],
        "sinks": [
            {"name": "passed", "node": "cloud", "file": "rows.csv"},
            {"name": "filed", "node": "cloud", "file": "windows.csv", "missing_column": True},
            {"name": "stored", "node": "cloud", "postgres": table, "missing_column": True},
        ],
    }


def start_database(host: Host) -> None:
    programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
    as_postgres = f"setpriv --reuid postgres --regid postgres --clear-groups {programs}"
    run("install -d -o postgres /run/postgresql /run/database")
    run(f"{as_postgres}/initdb --auth trust /run/database")
    server = Service(host, "database", f"{as_postgres}/postgres -D /run/database")
    wait_for("PostgreSQL", lambda: "ready to accept" in server.log.read_text())


def watch(first_seen: dict[int, float], end: threading.Event) -> None:
    """Notes when each window first stands in the file."""
    while not end.wait(0.1):
        for line in Path("windows.csv").read_text().split("\n")[1:-1]:
            first_seen.setdefault(int(line.partition(",")[0]), time.time())


def suffer(faults: list[Fault], began: float) -> None:
    events = [(it.start_s, True, it) for it in faults] + [(it.end_s, False, it) for it in faults]
    with Path("faults.log").open("w", buffering=1) as log:
        for at_s, begins, fault in sorted(events, key=lambda it: it[0]):
            time.sleep(max(0, began + at_s - time.time()))
            print(f"{time.time():.3f}", "begins:" if begins else "ends:", fault.name, file=log)
            if begins:
                fault.lasting.__enter__()
            else:
                fault.lasting.__exit__(None, None, None)


def miscounts(fleet: Fleet, acknowledged: int) -> list[tuple[object, ...]]:
    """Where the API disagrees with a sink or with the brokers."""
    files = enumerate(["rows.csv", "windows.csv", "table.csv"], start=1)
    found: list[tuple[object, ...]] = []
    for query, file in files:
        detail = fleet.execution(query)
        Path(f"execution{query}.json").write_text(json.dumps(detail, indent=1))
        told = detail["results"]["rows"], sum(source["rows"] for source in detail["sources"])
        true = Path(file).read_text().count("\n") - 1, acknowledged
        found += [(file, told, true)] * (told != true)
    return found


def main(seed: int, seconds: float) -> bool:
    fleet = Fleet(scenario(), "--allow-address 127.0.0.1:1883 --allow-address 127.0.0.1:5432")
    start_database(fleet.hosts["cloud"])
    sites = [Site(fleet.hosts[name]) for name in GATEWAYS]
    for node in [*GATEWAYS, "hub1", "hub2", "cloud"]:
        fleet.add_worker(node, is_skewed=True)
    fleet.submit("SELECT ts, site, id FROM readings INTO passed")
    fleet.submit(f"{WINDOWS} INTO filed", f"{WINDOWS} INTO stored", on_missing="revise")
    time.sleep(3)

    began, end, first_seen = time.time(), threading.Event(), dict[int, float]()
    threads = [threading.Thread(target=site.measure_until, args=[end]) for site in sites]
    threads.append(threading.Thread(target=watch, args=[first_seen, end]))
    faults = schedule(fleet, sites, seconds, Random(seed))
    try:
        for thread in threads:
            thread.start()
        suffer(faults, began)
        # Sites that fell silent before the time of a fast clock's rows would be marked there.
        time.sleep(MOST_AHEAD_S + 5)
    finally:
        end.set()
    for thread in threads:
        thread.join()
    ended = time.time()
    rows = [row for site in sites for row in site.acknowledged]
    Path("acknowledged.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))

    while True:
        time.sleep(5)
        Path("table.csv").write_text(run("psql --csv -U postgres -c", "TABLE windows"))
        found = differences(int(began * 1000), int(ended * 1000))
        if wrong := miscounts(fleet, len(rows)):
            found["counts of the API"] = wrong
        if not found or time.time() - ended > SETTLING_S:
            break
    for service in [fleet.coordinator, *fleet.workers.values()]:
        service.stop()

    outage = range(int((began + faults[0].start_s) * 1000), int((began + faults[0].end_s) * 1000))
    ends = [it for it in outage if it % WINDOW_MS == 0]
    delay_s = max(first_seen.get(it - WINDOW_MS, ended) - it / 1000 for it in ends)
    has_passed = not found and delay_s <= MOST_DELAY_S
    print(
        f"seed {seed}: {'passed' if has_passed else 'FAILED'}; {len(faults)} faults,"
        f" {len(rows)} rows; during one site's outage, windows were at most {delay_s:.1f} s late"
    )
    for name, wrong in found.items():
        print(f"  {name}: {len(wrong)}, such as {wrong[:3]}")
    return has_passed


if __name__ == "__main__":
    sys.exit(not main(int(sys.argv[1]), float(sys.argv[2])))
