"""Whether something saved earlier can be used now, and what differs if not."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..utils.errors import UsageError

# Of model folders and resume points alike. A new one needs a migration and a test fixture.
FORMAT_VERSION = 2
MOST_DIFFERENCES = 8


def stamp(config: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, "config": config}


def check_format(saved: Any, path: Path) -> None:
    match saved:
        case {"format": int(version)} if version > FORMAT_VERSION:
            raise OtherFormatError(
                f"{path} has format version {version}, from a newer MACT. This one reads up to "
                f"version {FORMAT_VERSION}: upgrade it."
            )
        case {"format": int(), "config": dict(config)}:
            refuse_removed_networks(config, path)
            return
    raise UsageError(f"{path} is damaged, or is not one of MACT's checkpoints.")


def refuse_removed_networks(config: dict[str, Any], path: Path) -> None:
    """A run's folder has no stamp of its own, so version 1 is told by a key that it lacked."""
    if config.get("learner") == "mact_learner" and "use_recall" not in config:
        raise OtherFormatError(
            f"{path} has format version 1, whose MACT networks no longer exist. Its curves still "
            "open in `compare`. For its models, train again."
        )


class OtherFormatError(UsageError):
    """Unlike damage, it is no reason to fall back on an older checkpoint."""


def differences(then: dict[str, Any], now: dict[str, Any], ignored: Collection[str]) -> str:
    """The keys that two configs share with different values, the environment's first."""
    found = sorted(_differences(then, now, ignored), key=lambda text: not text.startswith("env"))
    return "; ".join(found[:MOST_DIFFERENCES])


def _differences(then: Any, now: Any, ignored: Collection[str], path: str = "") -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            if key in now and key not in ignored:
                yield from _differences(then[key], now[key], ignored, f"{path}.{key}")
    elif repr(then) != repr(now):
        yield f"{path[1:]} was {then!r} and is now {now!r}"
