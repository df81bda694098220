"""A run folder as the documents that Sacred's own Mongo observer would have written."""

import json
from datetime import datetime
from hashlib import sha256
from typing import Any

import numpy as np
from bson import ObjectId
from sacred.observers import MongoObserver

from ...utils.errors import UsageError
from ..folders import task_name
from ..records import SCORES, WIN_RATE, Record

# MongoDB refuses a document of 16 MB. These keep each under 5.
MOST_POINTS = 100_000
MOST_OUTPUT_BYTES = 200_000
MOST_FIELD_BYTES = 200_000
MOST_METRICS = 5_000

COLUMNS = ("algorithm", "map", "seed", "win_rate", "test_return")
COPIED = ("status", "result", "command", "host", "meta", "fail_trace")
TIMES = ("start_time", "heartbeat", "stop_time")

Document = dict[str, Any]


def run_key(record: Record) -> str:
    """The same wherever the folder is moved or copied, and however often it is resumed."""
    config = record.config
    return digest(
        [record.entry.get("start_time"), config["name"], task_name(config), config["seed"]]
    )


def digest(content: Any) -> str:
    return sha256(json.dumps(content, sort_keys=True, default=str).encode()).hexdigest()[:24]


def metric_ids(record: Record) -> dict[str, ObjectId]:
    if len(record.metrics) > MOST_METRICS:
        raise UsageError(f"It has more than {MOST_METRICS:,} metrics.")
    key = run_key(record)
    return {name: ObjectId(digest([key, name])) for name in record.metrics}


def run_document(record: Record) -> Document:
    config, entry = record.config, record.entry
    latest = {name: record.curve(name).values[-1] for name in SCORES if name in record.metrics}
    wins, task = latest.pop(WIN_RATE, None), task_name(config)
    figures = (wins, next(iter(latest.values()), None))
    rounded = [figure and round(figure, 3) for figure in figures]
    # Sacred's database keeps files under ids, where the folder has paths.
    experiment = record.state.experiment | {"name": f"{config['name']}-{task}", "sources": []}
    metrics = [{"name": name[:200], "id": str(id_)} for name, id_ in metric_ids(record).items()]
    return {
        # Omniboard shows fields in their stored order.
        **_bounded(
            dict(zip(COLUMNS, (config["name"], task, config["seed"], *rounded), strict=True))
        ),
        **_bounded({key: entry.get(key) for key in COPIED}),
        **{key: getattr(record.state, key) for key in TIMES},
        **_bounded({"experiment": experiment, "config": config}),
        "format": MongoObserver.VERSION,
        "info": {"metrics": metrics},  # info.json repeats the curves, without a bound
        "captured_out": _end_of_output(record),
        "artifacts": [],
        "resources": [],
    }


def metric_document(record: Record, name: str) -> Document:
    """A curve that is too long is thinned evenly, and keeps both its ends."""
    curve = record.curve(name)
    length = len(curve.steps)
    kept = np.linspace(0, length - 1, min(length, MOST_POINTS)).round().astype(int)
    stamps: list[Any] = curve.timestamps or [record.state.start_time or datetime.min] * length
    return {
        "name": name[:200],
        "steps": [int(curve.steps[index]) for index in kept],
        "values": [curve.values[index] for index in kept],
        "timestamps": [stamps[index] for index in kept],
    }


def _bounded(fields: Document) -> Document:
    return {
        key: value if len(json.dumps(value)) <= MOST_FIELD_BYTES else {"left_out": "too large"}
        for key, value in fields.items()
    }


def _end_of_output(record: Record) -> str:
    path = record.folder / "cout.txt"
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - MOST_OUTPUT_BYTES))
        return file.read(MOST_OUTPUT_BYTES).decode(errors="replace")
