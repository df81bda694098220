"""Writing files that are never seen half written, and reading them back."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .errors import RunError, UsageError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turns a full disk, or any other refusal, into an error that names `path`."""
    try:
        yield
    except OSError as error:
        raise RunError(f"Cannot write {path}: {error.strerror}.") from None


def require_writable(folder: Path) -> Path:
    """It need not exist yet."""
    existing = next(filter(os.path.lexists, [folder, *folder.absolute().parents]))
    if not (existing.is_dir() and os.access(existing, os.W_OK)):
        raise ValueError(f"{existing} is not a folder that can be written to")
    return folder


def write_whole(path: Path, data: bytes) -> None:
    """Whatever happens, even a power cut, `path` holds either all of `data` or what it held."""
    unfinished = path.with_name(f"{path.name}.partial")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with unfinished.open("wb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(path)
        finally:
            unfinished.unlink(missing_ok=True)


def read_json(path: Path) -> dict[str, Any]:
    try:
        content = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
    if not isinstance(content, dict):
        raise UsageError(f"Cannot read {path}: it must hold a JSON object.")
    return content
