"""Hosts on one switch, each in its own network namespace and with its own clock.

The scripts start this in namespaces of its own, so nothing here touches the machine's network.
"""

import json
import os
import platform
import signal
import ssl
import subprocess
import time
import urllib.request
from collections.abc import Callable
from pathlib import Path
from typing import Any

FAKETIME = f"/usr/lib/{platform.machine()}-linux-gnu/faketime/libfaketimeMT.so.1"
TRIBUTARY = os.environ["TRIBUTARY_BIN"]
TOKEN = "field-trial"


def run(command: str, *more: str) -> str:
    words = [*command.split(), *more]
    return subprocess.run(words, check=True, capture_output=True, text=True).stdout


def wait_for(what: str, has_happened: Callable[[], object], seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while not has_happened():
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s in vain for {what}")
        time.sleep(0.05)


class Service:
    """A program on a host. Faults may overlap, so it runs again once each of them has ended."""

    def __init__(self, host: "Host", kind: str, command: str, is_skewed: bool = False) -> None:
        clock = [
            "env",
            f"LD_PRELOAD={FAKETIME}",
            f"FAKETIME_TIMESTAMP_FILE={host.clock_file.resolve()}",
            "FAKETIME_CACHE_DURATION=1",
            "FAKETIME_DONT_FAKE_MONOTONIC=1",
            "FAKETIME_FORCE_MONOTONIC_FIX=0",
        ]
        self.command = ["ip", "netns", "exec", host.name, *clock * is_skewed, *command.split()]
        self.log = Path(f"{host.name}.{kind}.log")
        self.stops = 1
        self.start()

    def start(self) -> None:
        self.stops -= 1
        if self.stops == 0:
            with self.log.open("a") as log:
                environment = os.environ | {"TRIBUTARY_TOKEN": TOKEN}
                self.process = subprocess.Popen(
                    self.command, stdout=log, stderr=log, env=environment
                )

    def stop(self, how: signal.Signals = signal.SIGKILL) -> None:
        self.stops += 1
        if self.stops == 1:
            if self.process.poll() is not None:
                raise RuntimeError(f"a program has ended by itself; see {self.log}")
            self.process.send_signal(how)
            self.process.wait()


class Host:
    def __init__(self, name: str, number: int) -> None:
        self.name, self.address = name, f"10.0.0.{number}"
        self.clock_file = Path(f"{name}.clock")
        self.cuts = 0
        self.set_clock(0)
        run(f"ip netns add {name}")
        run(f"ip link add {name} master switch up type veth peer name uplink netns {name}")
        run(f"ip -n {name} address add {self.address}/24 dev uplink")
        run(f"ip -n {name} link set uplink up")
        run(f"ip -n {name} link set lo up")
        certify(
            name,
            f"-CA ca.pem -CAkey ca.key -addext subjectAltName=IP:{self.address}"
            " -addext basicConstraints=CA:FALSE",
        )
        self.tls = f"--tls-cert {name}.pem --tls-key {name}.key"

    def set_clock(self, ahead_s: int) -> None:
        draft = self.clock_file.with_suffix(".draft")
        draft.write_text(f"{ahead_s:+}\n")
        draft.replace(self.clock_file)

    def cut(self) -> None:
        """Packets vanish in both directions, and no connection is told."""
        self.cuts += 1
        run(f"ip link set {self.name} nomaster")

    def mend(self) -> None:
        self.cuts -= 1
        if self.cuts == 0:
            run(f"ip link set {self.name} master switch")

    def traffic(self) -> tuple[int, int]:
        """The bytes and the packets that have crossed its uplink, both ways."""
        counts = json.loads(run(f"ip -json -stats link show {self.name}"))[0]["stats64"]
        received, sent = counts["rx"], counts["tx"]
        return received["bytes"] + sent["bytes"], received["packets"] + sent["packets"]


def certify(name: str, signing: str = "") -> None:
    run(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2"
        f" -subj /CN={name} -keyout {name}.key -out {name}.pem {signing}"
    )


class Fleet:
    """A coordinator, and a host for each node of a scenario. Files go to the current folder."""

    def __init__(self, scenario: dict[str, Any], access: str) -> None:
        run("ip link set lo up")
        run("ip link add switch up type bridge")
        run("ip address add 10.0.0.1/24 dev switch")
        certify("ca")
        names = ["control", *(node["id"] for node in scenario["nodes"])]
        self.hosts = {name: Host(name, number) for number, name in enumerate(names, start=2)}
        self.workers: dict[str, Service] = {}
        control = self.hosts["control"]
        self.address = f"{control.address}:7470"
        self.trust = ssl.create_default_context(cafile="ca.pem")
        Path("scenario.json").write_text(json.dumps(scenario, indent=1))
        flags = f"--listen {self.address} --allow-files . {access} {control.tls}"
        self.coordinator = Service(control, "serve", f"{TRIBUTARY} serve scenario.json {flags}")
        wait_for("the coordinator", lambda: "listening" in self.coordinator.log.read_text())

    def add_worker(self, node: str, flags: str = "", is_skewed: bool = False) -> Service:
        host = self.hosts[node]
        command = (
            f"{TRIBUTARY} worker --coordinator https://{self.address} --id {node}"
            f" --listen {host.address}:7471 --data {node}.data --tls-ca ca.pem {host.tls} {flags}"
        )
        self.workers[node] = Service(host, "worker", command, is_skewed)
        return self.workers[node]

    def ask(self, path: str, body: object = None) -> Any:
        request = urllib.request.Request(
            f"https://{self.address}/api/v1/{path}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"},
        )
        handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=self.trust)
        with urllib.request.build_opener(*handlers).open(request, timeout=30) as answer:
            return json.load(answer)

    def execution(self, query: int) -> Any:
        return self.ask(f"queries/{query}/execution")

    def submit(self, *queries: str, on_missing: str = "proceed") -> list[int]:
        """Returns their ids once they run."""
        wait_for("the workers", lambda: len(self.ask("workers")["workers"]) == len(self.workers))
        bodies = [{"query": sql, "on_missing": on_missing} for sql in queries]
        ids: list[int] = [self.ask("queries", body)["id"] for body in bodies]
        wait_for(
            "the queries",
            lambda: all(it["execution"]["state"] == "running" for it in self.queries()),
        )
        return ids

    def queries(self) -> Any:
        return self.ask("queries")["queries"]
