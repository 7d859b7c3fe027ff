"""What goes wrong in a field trial, and when."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial
from random import Random

from .hosts import Fleet, Host, Service
from .sites import Site

YEAR_S = 365 * 86_400
# Within the usual `max_future_ms`.
MOST_AHEAD_S = 40


@dataclass
class Fault:
    start_s: float
    end_s: float
    name: str
    lasting: AbstractContextManager[None]


@contextmanager
def cut(host: Host) -> Iterator[None]:
    host.cut()
    yield
    host.mend()


@contextmanager
def killed(services: Sequence[Service], sites: Sequence[Site] = ()) -> Iterator[None]:
    for service in services:
        service.stop()
    for site in sites:
        site.stop_broker()
    yield
    for service in services:
        service.start()
    for site in sites:
        site.start_broker()


@contextmanager
def skewed(ahead_s: int, host: Host | None = None, site: Site | None = None) -> Iterator[None]:
    for offset_s in (ahead_s, 0):
        if host:
            host.set_clock(offset_s)
        if site:
            site.ahead_s = offset_s
        if offset_s:
            yield


@contextmanager
def wrong_year(site: Site) -> Iterator[None]:
    site.measure(YEAR_S)
    yield


def schedule(fleet: Fleet, sites: list[Site], seconds: float, random: Random) -> list[Fault]:
    """First one site's outage alone. Then every kind in turn, in random order and overlapping."""
    workers, hosts = fleet.workers, fleet.hosts

    def kinds() -> dict[str, tuple[float, Callable[[], AbstractContextManager[None]]]]:
        """Each with the longest that it lasts."""
        site, hub = random.choice(sites), random.choice(["hub1", "hub2"])
        other = random.choice([hub, "cloud"])
        name, host, worker = site.name, hosts[site.name], workers[site.name]
        slow, fast = -random.randint(20, 300), random.randint(5, MOST_AHEAD_S)
        everything = [fleet.coordinator, *workers.values()]
        return {
            f"the uplink of {name} is cut": (120, partial(cut, host)),
            f"{hub} is cut off": (30, partial(cut, hosts[hub])),
            f"the worker of {name} is killed": (30, partial(killed, [worker])),
            f"{name} reboots": (30, partial(killed, [worker], [site])),
            f"{hub} is killed": (30, partial(killed, [workers[hub]])),
            "the sink is killed": (15, partial(killed, [workers["cloud"]])),
            "the coordinator is killed": (15, partial(killed, [fleet.coordinator])),
            "all are killed at once": (10, partial(killed, everything, sites)),
            f"all clocks at {name} are off by {slow} s": (60, partial(skewed, slow, host, site)),
            f"the devices of {name} are off by {fast} s": (30, partial(skewed, fast, None, site)),
            f"the clock of {other} is off by {-slow} s": (60, partial(skewed, -slow, hosts[other])),
            f"a row of {name} is dated a year ahead": (1, partial(wrong_year, site)),
        }

    alone, now = random.choice(sites).name, 15 + seconds / 10
    faults = [Fault(15, now, f"the uplink of {alone} is cut", cut(hosts[alone]))]
    while now < seconds:
        for kind in random.sample(range(len(kinds())), len(kinds())):
            name, (longest_s, fault) = list(kinds().items())[kind]
            now += random.uniform(1, 25)
            if now < seconds:
                end_s = min(now + random.uniform(0.1, longest_s), seconds)
                faults.append(Fault(now, end_s, name, fault()))
    return faults
