"""A folder, the program, and servers that end with their test."""

import json
import os
import socket
import subprocess
import tempfile
import time
import unittest
import urllib.request
from pathlib import Path

PROGRAM = os.environ["TRIBUTARY_BIN"]
# Text that would end a string or start an expansion in one of the targets' languages.
ODD = 'O\'Hare "5%" $(HOME) ${X} \\ #1: ü'

direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def free_ports(count):
    sockets = [socket.create_server(("127.0.0.1", 0)) for _ in range(count)]
    ports = [it.getsockname()[1] for it in sockets]
    for it in sockets:
        it.close()
    return ports


def get(url, token=None):
    """The JSON at a URL, or None while there is none."""
    headers = {"Authorization": f"Bearer {token}"} if token else {}
    try:
        with direct.open(urllib.request.Request(url, headers=headers), timeout=5) as answer:
            return json.load(answer)
    except OSError:
        return None


class Case(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.processes = []

    def write(self, name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (self.folder / name).write_text(text)

    def run_program(self, *words, **options):
        done = subprocess.run(words, cwd=self.folder, capture_output=True, text=True, **options)
        self.assertEqual(done.returncode, 0, done.stdout + done.stderr)
        return done

    def tributary(self, *words):
        return self.run_program(PROGRAM, *words).stdout

    def view(self, *export):
        self.tributary(*export, "--to", "view", "--out", "view")
        return json.loads((self.folder / "view/view.json").read_text())

    def start(self, *words, **options):
        log = self.folder / f"{len(self.processes)}.log"
        with log.open("w") as file:
            process = subprocess.Popen(words, cwd=self.folder, stdout=file, stderr=file, **options)
        self.processes.append((process, log))
        self.addCleanup(process.wait)
        self.addCleanup(process.kill)
        return process

    def await_value(self, look, expected, seconds=60):
        """Returns how long it took. A server that fails ends the wait."""
        start = time.monotonic()
        while (found := look()) != expected:
            for process, log in self.processes:
                if (process.poll() or 0) > 0:
                    lines = [it for it in log.read_text().splitlines() if not it[:1].isspace()]
                    self.fail("\n".join([str(process.args), *lines[-30:]]))
            if time.monotonic() - start > seconds:
                self.assertEqual(found, expected)
            time.sleep(0.1)
        return time.monotonic() - start

    def place_a_small_fleet(self, hosts):
        """Two sensors, a gateway, a spare and a cloud. The sum of all readings is 66."""
        ids = [ODD, "Sensor 2", "gateway", "spare", "cloud"]
        nodes = [{"id": id, "address": host} for id, host in zip(ids, hosts, strict=True)]
        pairs = [(0, 2), (1, 2), (2, 4), (3, 4)]
        scenario = {
            "nodes": nodes,
            "links": [{"from": ids[a], "to": ids[b], "latency_ms": 1} for a, b in pairs],
            "streams": [
                {
                    "name": "s",
                    "schema": ["ts", "v"],
                    "sources": [{"node": id, "rate": 1, "file": "in.csv"} for id in ids[:2]],
                }
            ],
            "tables": [{"name": "t", "file": "tables/t.csv", "schema": ["k", "factor"]}],
            "sinks": [{"name": "out", "node": "cloud", "file": "out.csv"}],
        }
        self.write("fleet.json", scenario)
        self.write("in.csv", "ts,v\n1,1\n2,2\n")
        (self.folder / "tables").mkdir()
        self.write("tables/t.csv", "k,factor\n1,11\n2,11\n")
        query = "SELECT SUM(v * factor) FROM s JOIN t ON v = k WINDOW TUMBLING(ts, SIZE 1 SEC)"
        flags = ["--query", query, "--pin", "aggregate=gateway", "--hop-cost", "0.5"]
        self.tributary("place", "fleet.json", *flags, "--out", "plan.json")
        return ids
