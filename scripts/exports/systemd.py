import json
import os
import re
import shlex
import shutil
from pathlib import Path

from .case import PROGRAM, Case, free_ports, get


def command_of(unit, variables):
    """A unit's ExecStart as systemd would expand it, but listening on loopback."""
    line = re.search(r"^ExecStart=(.*)$", unit.read_text().replace("\\\n", " "), re.M)[1]
    codes = {"%%": "%", "$$": "$", "0.0.0.0": "127.0.0.1"} | variables
    pattern = "|".join(map(re.escape, codes))
    return [re.sub(pattern, lambda it: codes[it[0]], word) for word in shlex.split(line)]


class Systemd(Case):
    def test_the_units_are_verified_and_their_commands_run_the_query(self):
        self.place_a_small_fleet(["127.0.0.1"] * 5)
        config = self.folder / "etc"
        # Above the ports that the system hands out, since eleven in a row must be free.
        port = 61000 + free_ports(1)[0] % 4000
        settings = [
            f"--set={it}" for it in [f"port={port}", f"config={config}", f"files={self.folder}"]
        ]
        self.tributary("export", "fleet.json", "plan.json", "--to=systemd", *settings, "--out=out")
        units = sorted((self.folder / "out").glob("*/*.service"))
        self.assertEqual(len(units), 7)
        verified = self.run_program("systemd-analyze", "verify", *units)
        self.assertEqual([it for it in verified.stderr.splitlines() if "tributary" in it], [])

        shutil.copytree(self.folder / "out/cloud/scenario", config / "scenario")
        (config / "secrets").mkdir()
        self.write("etc/token", "a" * 32)
        self.write("etc/worker-token", "b" * 32)
        (self.folder / "tributary").symlink_to(Path(PROGRAM).resolve())
        environment = os.environ | {"PATH": str(self.folder)}

        def command(unit):
            state = str(self.folder / unit.stem)
            return command_of(
                unit, {"${STATE_DIRECTORY}": state, "${CREDENTIALS_DIRECTORY}": str(config)}
            )

        for unit in units:
            if unit.stem != "tributary-apply":
                self.start(*command(unit), env=environment)
        ready = f"http://127.0.0.1:{port}/api/v1/ready"
        self.await_value(lambda: get(ready) is None, False)
        apply = command(self.folder / "out/cloud/tributary-apply.service")
        self.assertIn("1 created", self.run_program(*apply, env=environment).stdout)
        self.assertIn("Nothing to change", self.run_program(*apply, env=environment).stdout)
        out = self.folder / "out.csv"
        self.await_value(lambda: out.exists() and out.read_text().split()[-1:], ["66"])

        served = get(f"http://127.0.0.1:{port}/api/v1/queries/1", "a" * 32)
        planned = json.loads((self.folder / "plan.json").read_text())
        self.assertEqual(served["metrics"]["latency_ms"], planned["metrics"]["latency_ms"])
