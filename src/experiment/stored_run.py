"""A run's folder, opened in order to use its checkpoints."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from .. import envs
from ..components.task import Task
from ..modules.units import Units
from ..utils.errors import UsageError
from ..utils.files import read_json
from ..utils.state import load_files, restore_states
from .checkpoints import find_checkpoint, named
from .compatibility import stamped_config
from .folders import results_folder, safe_name
from .observer import claim
from .resume_points import BUDGETS, ResumePoints

TASK_FILE = "task.json"


def describe_task(env: str, env_args: dict[str, Any], env_info: dict[str, Any]) -> Task:
    if env != "pettingzoo":
        return Task(env_info, envs.entity_layout(env, env_args), None)
    trial: Any = envs.REGISTRY[env](**env_args | {"seed": 0})
    with closing(trial):
        return Task(env_info, trial.spaces.layout, trial.spaces.to_json())


class StoredRun(NamedTuple):
    folder: Path
    config: dict[str, Any]
    entry: dict[str, Any]  # run.json
    token: str

    def is_finished(self, wanted: dict[str, Any]) -> bool:
        """Whether it has all the budgets of the config `wanted`, and has spent them."""
        is_same = all(self.config.get(key, wanted[key]) == wanted[key] for key in BUDGETS)
        return is_same and self.entry.get("status") == "COMPLETED"

    def task(self) -> Task:
        """Before format 3 it was not stored, and an environment is built in order to ask it."""
        if not (path := self.folder / TASK_FILE).exists():
            env, env_args = self.config["env"], self.config["env_args"]
            sizes = envs.measure_task(env, env_args, self.config["common_reward"], "sum")
            return describe_task(env, env_args, sizes._asdict())
        try:
            return Task.from_json(read_json(path))
        except (KeyError, TypeError) as error:
            raise UsageError(f"{path} is damaged: {error!r}.") from None

    def load_newest(self, mac: Any, units: Units, **learners_networks: Any) -> int:
        """From the saved models, or the resume point if the run got further. Returns the step."""
        points = ResumePoints(self.folder, self.config)
        newest = max(points.steps(), default=None)
        # Offline rounds change the networks and take no step, so a step does not tell which models.
        trusts_models = newest is None or not self.config.get("data")
        if trusts_models and (models := self._models_at(newest)):
            mac.load_models(str(models))
            load_files(learners_networks | named(units), str(models))
            return int(models.name)
        state, _ = points.load(with_episodes=False)
        if not state:
            raise UsageError(f"The run in {self.folder} has neither models nor a checkpoint.")
        restore_states({"mac": mac, **named(units)}, state)
        restore_states(learners_networks, state["learner"])
        return state["counters"][0]

    def _models_at(self, step: int | None) -> Path | None:
        """By step if that is known, since a copy of the run may have put later ones beside them."""
        folder = results_folder(self.folder) / "models" / self.token
        if not any(folder.glob(f"{'[0-9]*' if step is None else step}/*")):
            return None
        return find_checkpoint(str(folder), 0) if step is None else folder / str(step)


def require_run_folder(folder: Path) -> None:
    if not os.path.isfile(folder / "config.json"):  # noqa: PTH113 (it never raises)
        inside = sorted(path.parent for path in folder.glob("*/config.json"))
        advice = f"Did you mean {inside[-1]}?" if inside else "It is results/sacred/NAME/MAP/ID."
        raise UsageError(f"{folder} is not a run's folder: it has no config.json. {advice}")


def read_run(folder: Path) -> StoredRun:
    require_run_folder(folder)
    config, entry = read_json(folder / "config.json"), read_json(folder / "run.json")
    if config.get("evaluate") or config.get("save_replay"):
        raise UsageError(f"The run in {folder} only tested a checkpoint, and has none of its own.")
    match entry:
        case {"meta": {"token": str(token), **meta}}:
            config = stamped_config({"format": meta.get("format", 2), "config": config}, folder)
            return StoredRun(folder, config, entry, safe_name(token))
    raise UsageError(f"The run in {folder} is not MACT's. Load its models with checkpoint_path.")


@contextmanager
def open_run(folder: Path) -> Iterator[StoredRun]:
    """Holds the run's lock while entered."""
    read_run(folder)  # so that no lock file is left in a folder that is not ours
    lock = claim(folder)
    try:
        yield read_run(folder)
    finally:
        lock.release()
