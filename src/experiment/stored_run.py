"""A run's folder, opened in order to go on with it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from ..utils.errors import UsageError
from ..utils.files import read_json
from .folders import safe_name
from .observer import claim


class StoredRun(NamedTuple):
    folder: Path
    config: dict[str, Any]
    entry: dict[str, Any]  # run.json
    token: str

    def is_finished(self, t_max: int) -> bool:
        return self.entry.get("status") == "COMPLETED" and t_max == self.config.get("t_max")


@contextmanager
def open_run(folder: Path) -> Iterator[StoredRun]:
    """Holds the run's lock while entered."""
    if not os.path.isfile(folder / "config.json"):  # noqa: PTH113 (it never raises)
        inside = sorted(path.parent for path in folder.glob("*/config.json"))
        advice = f"Did you mean {inside[-1]}?" if inside else "It is results/sacred/NAME/MAP/ID."
        raise UsageError(f"{folder} is not a run's folder: it has no config.json. {advice}")
    lock = claim(folder)
    try:
        config, entry = read_json(folder / "config.json"), read_json(folder / "run.json")
        if config.get("evaluate") or config.get("save_replay"):
            raise UsageError(f"The run in {folder} only tested a checkpoint: run it again instead.")
        match entry:
            case {"meta": {"token": str(token)}}:
                yield StoredRun(folder, config, entry, safe_name(token))
            case _:
                raise UsageError(
                    f"The run in {folder} is not MACT's. Load its models with checkpoint_path."
                )
    finally:
        lock.release()
