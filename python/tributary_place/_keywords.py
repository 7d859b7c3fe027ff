"""The keywords that calls take. Each is a flag of the command, with underscores."""

import difflib
import json
from collections.abc import Hashable, Mapping
from typing import Any, Literal, TypedDict


class Files(TypedDict, total=False):
    """What a table or a matrix may leave open."""

    column: Mapping[str, str] | None
    unit: Literal["ms", "s", "us"] | None
    real_zeros: bool | None
    read_as: Literal["nodes", "matrix", "pairs", "links"] | None
    decimal: Literal["point", "comma"] | None


class Reading(Files, total=False):
    """How a network is read, and the inputs beside it."""

    rtt: object
    links: object
    streams: object
    capacity: float | None
    weight: float | None
    km_per_ms: float | None
    segment: str | None
    site_latency: float | None
    measured_only: bool | None


class Judging(Reading, total=False):
    """What is to be placed, and the limits that a result must keep."""

    sink: Hashable
    query: object
    pin: Mapping[str, str] | None
    selectivity: float | None
    max_depth: int | None
    max_aggregators: int | None
    hop_cost: float | None
    headroom: float | None
    no_split: bool | None
    objective: Literal["latency", "network", "aggregators", "cost"] | None
    within: float | None
    row_bytes: float | None
    keep_raw_within: str | None
    max_share: float | None
    backup: bool | None
    failure_domain: str | None


class Placing(Judging, total=False):
    """How the strategies search."""

    seed: int | None
    effort: Literal["none", "low", "medium", "high", "max"] | None
    refine: bool | None
    device: Literal["auto", "cpu", "gpu"] | None
    time_limit: float | None
    tree_strategy: Literal["wedge", "nemo-sgd"] | None
    groups: int | None
    pull: float | None
    penalty: float | None
    trials: int | None
    map_within_group: bool | None
    no_sink_fill: bool | None
    merge_factor: float | None


class Fitting(Files, total=False):
    """How coordinates are fitted."""

    dimensions: int | None
    neighbours: int | None
    seed: int | None
    device: Literal["auto", "cpu", "gpu"] | None


class Moving(TypedDict, total=False):
    """How much a repair may move."""

    max_moves: int | None
    min_gain: float | None


INPUTS = ("rtt", "links", "streams", "query")
SWITCHES = {key for key, kind in Placing.__annotations__.items() if kind == bool | None}
ALL = {*Placing.__annotations__, *Fitting.__annotations__, *Moving.__annotations__}
ALL |= {"strategy", "strategies", "policy"}


def given(call: str, keywords: Mapping[str, object], kind: type) -> dict[str, Any]:
    """The keywords that are not `None`. One that the call does not take is a `TypeError`."""
    for key in keywords:
        if key not in kind.__annotations__:
            near = difflib.get_close_matches(key, kind.__annotations__, 1)
            hint = f"; did you mean {near[0]!r}?" if near else ""
            raise TypeError(f"{call}() got an unexpected keyword argument {key!r}{hint}")
    return {key: value for key, value in keywords.items() if value is not None}


def plain(value: object) -> object:
    """What JSON takes in place of NumPy's numbers and arrays, and of any other object."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else str(value)


def as_json(keywords: Mapping[str, object]) -> str:
    """All but the inputs, for the native half."""
    options = {key: value for key, value in keywords.items() if key not in INPUTS}
    for key, value in options.items():
        if isinstance(value, float) and value - value != 0:
            from ._errors import InputError  # It words its messages with these keywords.

            raise InputError(f"{key} must be a finite number, not {value}; None leaves it open")
    if "sink" in options:
        options["sink"] = str(options["sink"])
    return json.dumps(options, default=plain)
