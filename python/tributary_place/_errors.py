"""Exceptions and warnings, worded for Python."""

import json
import re
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from . import _keywords, _native


class Error(Exception):
    """Any error of Tributary's."""


class InputError(Error, ValueError):
    """An input or a keyword cannot be used. The message names the place and the remedy."""


class DeviceError(Error):
    """The GPU is missing, or has failed."""


class Refused(Error):
    """There is no valid placement, or none was found.

    `proven` says which. `reason` names the limit that binds, `short_by` is by how much it is
    missed, and `remedy` says what would help.
    """

    def __init__(self, message: str, proven: bool, reason: str, short_by: float, remedy: str):
        # With all its arguments, it comes back whole from another process.
        super().__init__(message, proven, reason, short_by, remedy)
        self.proven, self.reason, self.short_by, self.remedy = proven, reason, short_by, remedy

    def __str__(self) -> str:
        return str(self.args[0])


class TributaryWarning(UserWarning):
    """Something was left out, is not trusted, or has no effect."""


# A text in quotes is the user's, and stays as it is.
_FLAG = re.compile(
    r'"(?:[^"\\]|\\.)*"|(?<![\w-])--(?P<name>[a-z][a-z-]*)'
    r"(?: (?P<field>\w+)=(?P<title>\w*)| (?P<value>[A-Z]{1,8}\b|\d+(?:\.\d+)?))?"
)
_PLACE = re.compile(r"^(the table|the graph), line (\d+)(, column \d+)?")


def _as_keyword(flag: re.Match[str]) -> str:
    name = (flag["name"] or "").replace("-", "_")
    if name not in _keywords.ALL:
        return flag[0]
    if flag["field"]:
        return f'{name}={{"{flag["field"]}": "{flag["title"]}"}}'
    if name in _keywords.SWITCHES:
        return f"{name}=True" + (f" {flag['value']}" if flag["value"] else "")
    return f"{name}={flag['value']}" if flag["value"] else name


def _as_row(place: re.Match[str]) -> str:
    row = int(place[2]) - 2
    return (
        place[1] if place[1] == "the graph" or row < 0 else f"the table, row {row}{place[3] or ''}"
    )


def worded(message: str) -> str:
    """A message with keywords in place of flags, and rows in place of lines."""
    return _FLAG.sub(_as_keyword, _PLACE.sub(_as_row, message))


@contextmanager
def translated() -> Iterator[None]:
    """Turns the native half's one exception into those above."""
    try:
        yield
    except _native.NativeError as error:
        kind, message, text = error.args
        if kind != "refused":
            raise (DeviceError if kind == "device" else InputError)(worded(message)) from None
        data = json.loads(text)
        reason, remedy = worded(data["reason"]), worded(data["remedy"])
        raise Refused(worded(message), data["proven"], reason, data["short_by"], remedy) from None


def warn(messages: Iterable[str]) -> None:
    """Gives each warning at the line that called the package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    for message in messages:
        warnings.warn(message, TributaryWarning, stacklevel=level)
