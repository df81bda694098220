"""One run of a sweep, which is known by its config and not by its folder."""

import json
from contextlib import suppress
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any

from ..config import rebuild_config
from ..config.layers import Layer, read_defaults
from ..experiment.caller import Caller, borrowed_process
from ..experiment.folders import sacred_folder, task_name
from ..experiment.resume_points import BUDGETS, CHANGEABLE_ON_RESUME
from ..experiment.sacred_run import resume_run, start_run
from ..experiment.stored_run import open_run
from ..run import Training
from ..utils.errors import UsageError
from ..utils.files import read_json, write_whole

# `data_digest` tells which the data is, wherever it lies.
INCIDENTAL = {"local_results_path", "sc2_fallback", "data", *CHANGEABLE_ON_RESUME} - set(BUDGETS)


@dataclass(frozen=True, eq=False)
class Job:
    config: dict[str, Any]
    notices: list[str]
    settings: str  # those that tell it from the sweep's other jobs

    @cached_property
    def key(self) -> str:
        return _key(self.config)

    @property
    def cells(self) -> list[str]:
        method = f"{self.config['name']} {self.settings}".strip()
        return [method, task_name(self.config), str(self.config["seed"])]

    @property
    def title(self) -> str:
        return "{} on {}, seed {}".format(*self.cells)

    def find_run(self) -> Path | None:
        """A complete run with this config if there is one, or else the newest."""
        found = []
        for path in sacred_folder(self.config).glob("[0-9]*/config.json"):
            with suppress(UsageError):  # a folder that is damaged, or still being made
                if _stored_key(path, path.stat().st_mtime_ns) == self.key:
                    entry = read_json(path.with_name("run.json"))
                    found.append((entry["status"] == "COMPLETED", entry["start_time"], path.parent))
        return max(found)[-1] if found else None

    def save(self, folder: Path) -> Path:
        """The job runs from this copy, so editing a config file cannot change it while it waits."""
        write_whole(path := folder / "jobs" / f"{self.key}.json", json.dumps(asdict(self)).encode())
        return path

    @borrowed_process()
    def carry_out(self, caller: Caller) -> None:
        """Start the run, or go on with it. Slurm calls this again after each pre-emption."""
        if not (folder := self.find_run()):
            start_run(self.config, {}, self.notices, Training, caller)
            return
        with open_run(folder) as stored:
            changes = Layer("by the sweep", {key: self.config[key] for key in CHANGEABLE_ON_RESUME})
            config, notices = rebuild_config(stored.config, folder / "config.json", changes)
            if not stored.is_finished(config):
                resume_run(stored, config, notices, Training, caller)


def _key(config: dict[str, Any]) -> str:
    """A key that is at its default is left out, so that runs from before it existed still match."""
    defaults = _defaults()
    chosen = {
        key: value
        for key, value in config.items()
        if key not in INCIDENTAL and (key not in defaults or value != defaults[key])
    }
    return sha256(json.dumps(chosen, sort_keys=True).encode()).hexdigest()[:16]


@cache
def _defaults() -> dict[str, Any]:
    return read_defaults().values


@cache
def _stored_key(path: Path, modified: int) -> str:
    return _key(read_json(path))
