"""What can be read of a damaged run. Sacred rewrites its files in place, so a kill tears them."""

from pathlib import Path
from typing import Any

import numpy as np
from pydantic import ValidationError
from pydantic_core import from_json

from ..experiment.records import (
    SCORES,
    Config,
    Curve,
    Entry,
    Record,
    checked,
    curves_in_info,
    unwrap,
)
from ..utils.errors import UsageError
from ..utils.files import read_json
from ..utils.logging import BY_ROUND

UNKNOWN = "unknown"  # the status of a run that has lost its run.json


def salvage_record(folder: Path) -> Record:
    """Only the config must be whole: without it, nothing tells which runs are alike."""
    config = read_json(folder / "config.json")
    if config.keys().isdisjoint(("env", "env_args")):
        raise UsageError("It is some other program's Sacred run: its config names no env.")
    checked(Config, config, "config.json")
    damage: list[str] = []
    try:
        checked(Entry, entry := read_json(folder / "run.json"), "run.json")
    except UsageError:
        entry = {"status": UNKNOWN}
        damage.append("Cannot read run.json.")

    metrics = _whole_or_start(folder / "metrics.json", damage)
    if damage or metrics.keys().isdisjoint(SCORES):
        copies = curves_in_info(_whole_or_start(folder / "info.json", damage))
        for name, copy in copies.items():
            metrics[name] = max(metrics.get(name, copy), copy, key=_length)
    metrics = {name: curve for name, curve in metrics.items() if _length(curve)}
    return Record(folder, config, entry, metrics, tuple(damage))


def salvage_curve(record: Record, name: str) -> tuple[Curve, list[str]]:
    """Its sound points, in rising order of steps, and what was wrong with the others."""
    stored, damage = record.metrics[name], []
    if not (length := _length(stored)):
        raise UsageError(f"Its {name} has no points.")
    if len(stored["steps"]) != len(stored["values"]):
        damage.append(f"The steps and values of {name} do not pair up after point {length}.")
    steps, values = (
        np.array([_number(entry) for entry in stored[part][:length]])
        for part in ("steps", "values")
    )
    kept = np.flatnonzero(np.isfinite(steps) & np.isfinite(values))
    if not len(kept):
        raise UsageError(f"Its {name} is not finite.")
    if len(kept) < length:
        damage.append(f"Its {name} is not finite at {length - len(kept)} of {length} points.")
    # A run that went back to a checkpoint has logged some steps twice. The later pass stands.
    stands = steps[kept] <= np.minimum.accumulate(steps[kept][::-1])[::-1]
    if not stands.all():
        damage.append(f"Its {name} goes back in steps.")
    kept = kept[stands]

    points = {"steps": steps[kept].tolist(), "values": values[kept].tolist()}
    times = {
        part: [stored[part][index] for index in kept]
        for part in ("timestamps", "seconds")
        if isinstance(stored.get(part), list) and len(stored[part]) >= length
    }
    try:
        return Curve.model_validate(points | times), damage
    except ValidationError:
        return Curve.model_validate(points), damage


def furthest_step(record: Record) -> float:
    """Of any metric, since training statistics are logged between tests."""
    curves = (curve for name, curve in record.metrics.items() if not name.startswith(BY_ROUND))
    ends = [_number(curve["steps"][-1]) for curve in curves if _length(curve)]
    ends.append(_number(record.entry.get("furthest_step")))  # as a pack keeps it
    return max(filter(np.isfinite, ends), default=0)


def _whole_or_start(path: Path, damage: list[str]) -> dict[str, Any]:
    try:
        return read_json(path) if path.exists() else {}
    except UsageError:
        damage.append(f"Cannot read {path.name} to its end.")
    try:
        # A power cut leaves zeros, and the last number may have lost digits.
        start = path.read_bytes().rstrip(b"\0").rstrip(b"0123456789.eE+-")
        content = from_json(start, allow_partial=True)
    except (OSError, ValueError):
        return {}
    return content if isinstance(content, dict) else {}


def _length(curve: Any) -> int:
    match curve:
        case {"steps": list(steps), "values": list(values)}:
            return min(len(steps), len(values))
    return 0


def _number(stored: Any) -> float:
    try:
        return float(unwrap(stored))
    except (TypeError, ValueError, OverflowError):
        return np.nan
