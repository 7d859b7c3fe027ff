"""Long calls leave Python free, and can be stopped."""

import multiprocessing
import os
import signal
import threading
import time
from pathlib import Path

import pytest

import tributary_place as tp


def thread_count():
    return len(list(Path("/proc/self/task").iterdir()))


def test_ctrl_c_ends_a_long_call_and_its_threads():
    network = tp.generate(200_000, regime="tight")
    before = thread_count()
    # The timer can only fire if the call has released the GIL.
    threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        # To its end, this would take many minutes.
        tp.compare(network, {str(number): "wedge" for number in range(100)}, effort="max")
    deadline = time.monotonic() + 60
    while thread_count() > before and time.monotonic() < deadline:
        time.sleep(0.05)
    assert thread_count() <= before
    assert tp.place(tp.generate(20)).valid


def mean_ms(seed):
    return tp.place(tp.generate(3000, seed=seed), effort="none").metrics["latency_ms"]["mean"]


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_forked_process_places_too():
    expected = [mean_ms(seed) for seed in range(3)]
    with multiprocessing.get_context("fork").Pool(2) as pool:
        assert pool.map_async(mean_ms, range(3)).get(120) == expected
