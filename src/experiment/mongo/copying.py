"""Brings the database up to date with a run's folder, and writes nothing that is there already."""

from contextlib import suppress
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

from bson.errors import InvalidDocument
from pymongo.database import Database
from pymongo.errors import DuplicateKeyError

from ...utils.errors import UsageError
from ..records import Record, read_record
from .documents import COLUMNS, Document, digest, metric_document, metric_ids, run_document, run_key

Outcome = Literal["added", "updated", "unchanged"]


def prepare(database: Database[Any]) -> None:
    # Sparse, since Sacred's own observer may share the collection and sets no key.
    database.runs.create_index("run_key", unique=True, sparse=True)
    database.metrics.create_index("run_id")
    for name in COLUMNS:
        column = {"$setOnInsert": {"config_path": name}}
        database["omniboard.custom.columns"].update_one({"name": name}, column, upsert=True)


def copy_run(database: Database[Any], folder: Path) -> Outcome:
    try:
        return _copy(database, read_record(folder))
    except (InvalidDocument, OverflowError, UnicodeError, OSError) as error:
        raise UsageError(f"It cannot be stored: {error}") from None


def _copy(database: Database[Any], record: Record) -> Outcome:
    key, document = run_key(record), run_document(record)
    document["digest"] = digest(document)
    outcome: Outcome = "unchanged"
    while not (stored := database.runs.find_one({"run_key": key}, ["digest", "heartbeat"])):
        with suppress(DuplicateKeyError):  # another process took the id, or added this very run
            database.runs.insert_one({"_id": _next_id(database), **document, "run_key": key})
            outcome = "added"
    if _heartbeat(stored) > _heartbeat(document):  # an old copy of a run that has gone on since
        return outcome

    changed = _copy_metrics(database, record, stored["_id"])
    if stored.get("digest") != document["digest"]:
        # $set keeps the tags and notes that Omniboard adds.
        changed |= database.runs.update_one({"_id": stored["_id"]}, {"$set": document}).acknowledged
    return "updated" if changed and outcome != "added" else outcome


def _copy_metrics(database: Database[Any], record: Record, run_id: int) -> bool:
    """Each curve is replaced whole, so that a resumed run has no point twice."""
    found = database.metrics.find({"run_id": run_id}, ["digest"])
    stored, changed = {metric["_id"]: metric.get("digest") for metric in found}, False
    for name, metric_id in metric_ids(record).items():
        if stored.get(metric_id) != (latest := digest(record.metrics[name])):
            metric = metric_document(record, name) | {"run_id": run_id, "digest": latest}
            database.metrics.replace_one({"_id": metric_id}, metric, upsert=True)
            changed = True
    return changed


def _next_id(database: Database[Any]) -> int:
    """Sacred and Omniboard both need ids that count up."""
    last = database.runs.find_one({"_id": {"$type": "number"}}, ["_id"], sort=[("_id", -1)])
    return int(last["_id"]) + 1 if last else 1


def _heartbeat(document: Document) -> datetime:
    return (document.get("heartbeat") or datetime.min).replace(tzinfo=None)
