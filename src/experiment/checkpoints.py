"""Model folders: one per saved step, named by the step."""

from pathlib import Path
from typing import Any

from ..utils.errors import UsageError


def save_checkpoint(learner: Any, models_folder: Path, t_env: int) -> Path:
    """The step's folder appears only once it is whole."""
    unfinished = models_folder / f"{t_env}.partial"
    unfinished.mkdir(parents=True)
    learner.save_models(str(unfinished))
    return unfinished.rename(models_folder / str(t_env))


def find_checkpoint(checkpoint_path: str, load_step: int) -> Path:
    """The step folder nearest to `load_step`, or the last if that is 0."""
    root = Path(checkpoint_path)
    if not root.is_dir():
        raise UsageError(f"checkpoint_path={checkpoint_path!r} is not a folder.")
    steps = {int(folder.name): folder for folder in root.iterdir() if _holds_a_step(folder)}
    if not steps:
        advice = f" Give {str(root.parent)!r} and load_step={root.name}." * _holds_a_step(root)
        raise UsageError(f"checkpoint_path={checkpoint_path!r} holds no step folders.{advice}")
    return steps[min(steps, key=lambda step: abs(step - load_step)) if load_step else max(steps)]


def _holds_a_step(folder: Path) -> bool:
    return folder.name.isdecimal() and folder.is_dir() and any(folder.iterdir())
