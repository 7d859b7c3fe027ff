"""Writes a file whole or not at all."""

import os
import secrets
from collections.abc import Callable
from pathlib import Path

from ._errors import translated


def write(path: str | os.PathLike[str], content: Callable[[str], bytes]) -> None:
    """`content` is given the name's extension."""
    with translated():
        data = content(Path(path).suffix.removeprefix(".").lower())
    target = Path(path).resolve()
    draft = target.with_name(f".tributary-{secrets.token_hex(6)}")
    try:
        draft.write_bytes(data)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        draft.unlink(missing_ok=True)
