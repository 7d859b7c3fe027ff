"""A gateway's own broker, and the devices that publish to it."""

import json
import random
import signal
import threading
import time
from collections import deque
from pathlib import Path
from typing import TypedDict

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from .hosts import Host, Service, wait_for

ROWS_PER_S = 10


class Row(TypedDict):
    ts: int
    site: str
    id: int
    device: int
    v: int


class Site:
    def __init__(self, host: Host) -> None:
        self.name, folder = host.name, Path(f"{host.name}.broker").resolve()
        folder.mkdir()
        self.socket = folder / "socket"
        (folder / "config").write_text(
            f"user root\nlistener 1883 127.0.0.1\nlistener 0 {self.socket}\nallow_anonymous true\n"
            f"persistence true\npersistence_location {folder}/\nmax_queued_messages 100000\n"
        )
        self.broker = Service(host, "broker", f"mosquitto -c {folder}/config")
        self.acknowledged: list[Row] = []
        # How far the devices' clocks are ahead.
        self.ahead_s = 0
        # While the broker is down, the devices keep their rows.
        self.waiting: deque[Row] = deque()
        self.lock = threading.Lock()
        self.rows = 0
        self.random = random.Random(self.name)
        self.connect()

    def connect(self) -> None:
        def has_connected() -> bool:
            try:
                return self.client.connect(str(self.socket)) == 0
            except OSError:
                return False

        self.client = Client(CallbackAPIVersion.VERSION2, transport="unix")
        wait_for(f"the broker of {self.name}", has_connected)
        self.client.loop_start()

    def measure(self, ahead_s: int) -> None:
        with self.lock:
            self.rows += 1
            device, value = self.random.randrange(4), self.random.randrange(1000)
            ts = int((time.time() + ahead_s) * 1000)
            self.waiting.append(Row(ts=ts, site=self.name, id=self.rows, device=device, v=value))
            while self.waiting and self.broker.stops == 0:
                sent = self.client.publish("readings", json.dumps(self.waiting[0]), qos=1)
                sent.wait_for_publish()
                self.acknowledged.append(self.waiting.popleft())

    def measure_until(self, end: threading.Event) -> None:
        while not end.wait(1 / ROWS_PER_S):
            self.measure(self.ahead_s)

    def stop_broker(self) -> None:
        """Mosquitto acknowledges before it saves, so a kill would lose rows that no worker saw."""
        with self.lock:
            self.client.disconnect()
            self.client.loop_stop()
            self.broker.stop(signal.SIGTERM)

    def start_broker(self) -> None:
        with self.lock:
            self.broker.start()
            if self.broker.stops == 0:
                self.connect()
