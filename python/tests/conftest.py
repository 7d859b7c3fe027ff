import json
import os
import subprocess
from pathlib import Path

import pytest

import tributary_place as tp


@pytest.fixture
def command(tmp_path):
    """Runs the command in the test's folder, and returns its JSON."""

    def run(*arguments):
        line = [os.environ["TRIBUTARY_BIN"], *map(str, arguments), "--json"]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


@pytest.fixture
def frame():
    return tp.generate(120, regime="heavy", seed=3).nodes.to_pandas()


@pytest.fixture
def examples():
    return Path(__file__).parents[2] / "examples"
