"""Model folders, as in EPyMARL: one per saved step, named by the step."""

import json
import shutil
from pathlib import Path
from typing import Any

from ..envs.absent import NO_ENV
from ..modules.units import Units
from ..utils.errors import UsageError
from ..utils.files import read_json, write_whole, writing
from ..utils.state import load_files, save_files
from .compatibility import differences, network_settings, stamp, stamped_config
from .folders import task_name
from .records import EARLIER_DATA, logs_behind

STAMP = "checkpoint.json"  # EPyMARL's folders have none
# They differ between any run and the one that loads its models.
UNREMARKABLE = {
    "seed",
    "unique_token",
    "t_max",
    "local_results_path",
    "checkpoint_path",
    "load_step",
    "evaluate",
}


def named(units: Units) -> dict[str, Units]:
    """As a part to save, if there is anything to it."""
    return {"units": units} if units.is_active else {}


def save_checkpoint(
    learner: Any, units: Units, config: dict[str, Any], models_folder: Path, t_env: int
) -> Path:
    """The step's folder appears only once it is whole."""
    folder, unfinished = models_folder / str(t_env), models_folder / "partial"
    with writing(folder):
        shutil.rmtree(unfinished, ignore_errors=True)
        write_whole(unfinished / STAMP, json.dumps(stamp(config)).encode())
        learner.save_models(str(unfinished))
        save_files(named(units), str(unfinished))
        if folder.exists():  # a resumed run is repeating this step
            shutil.rmtree(models_folder / "replaced", ignore_errors=True)
            folder.rename(models_folder / "replaced")
        unfinished.rename(folder)
        shutil.rmtree(models_folder / "replaced", ignore_errors=True)
    return folder


def load_checkpoint(learner: Any, units: Units, config: dict[str, Any], folder: Path) -> list[str]:
    """Returns notices. Models from another task load if they fit, since that may be the point."""
    path = folder / STAMP
    saved = stamped_config(read_json(path), path) if path.exists() else config
    changes = differences(saved, config, UNREMARKABLE)
    try:
        learner.load_models(str(folder))
        load_files(named(units), str(folder))
    except UsageError as error:
        if changes:
            raise UsageError(f"{error}\nSince it was saved: {changes}.") from None
        raise
    notices = [f"The models were loaded from {folder}."]
    if saved.get("env") == NO_ENV != config["env"]:
        notices.append(f"They were trained with no environment, on {saved.get('data')}.")
    elif task_name(config | saved) != task_name(config):
        notices.append(f"They were trained on another task: {changes}.")
    return notices


def inherited_settings(folder: Path) -> dict[str, Any]:
    """What a config takes from saved models: the networks that they fit, and the logs they cost."""
    if not (path := folder / STAMP).exists():
        return {"calibrate_units": False}
    config = stamped_config(saved := read_json(path), path)
    logs = {EARLIER_DATA: logs_behind(config)} if logs_behind(config) else {}
    return network_settings(config, saved["format"]) | logs


def find_checkpoint(checkpoint_path: str, load_step: int) -> Path:
    """The step folder nearest to `load_step`, or the last if that is 0."""
    root, keys = Path(checkpoint_path), ["checkpoint_path"]
    try:
        steps = {int(folder.name): folder for folder in root.iterdir() if _holds_a_step(folder)}
    except OSError as error:
        raise UsageError(
            f"checkpoint_path={checkpoint_path!r} is not a folder to read: {error.strerror}.", keys
        ) from None
    if not steps:
        advice = f" Give {str(root.parent)!r} and load_step={root.name}." * _holds_a_step(root)
        advice += " To continue this run, use the verb 'resume'." * (root / "run.json").exists()
        raise UsageError(
            f"checkpoint_path={checkpoint_path!r} holds no step folders.{advice}", keys
        )
    return steps[min(steps, key=lambda step: abs(step - load_step)) if load_step else max(steps)]


def _holds_a_step(folder: Path) -> bool:
    return folder.name.isdecimal() and folder.is_dir() and any(folder.iterdir())
