"""What `data` names: one episode file or a folder of them, and whether it fits a task."""

import os
from collections.abc import Iterator
from hashlib import file_digest, sha256
from pathlib import Path
from typing import Any

import numpy as np

from ..components.task import Task
from ..envs.pettingzoo.spaces import TaskSpaces
from ..utils.errors import UsageError
from .episode_file import EpisodeFile, Origin
from .episode_writer import SUFFIXES
from .episodes import Episode, fault

# Each size of a task, the field that shows it, and what it counts.
SIZES = (
    ("n_agents", "obs", "agents"),
    ("obs_shape", "obs", "numbers for each agent"),
    ("action_parts", "actions", "numbers for each agent"),
    ("n_actions", "avail_actions", "actions"),
)


class Logs:
    """Episodes are numbered through the files, in the order of their names."""

    def __init__(self, path: str) -> None:
        self.path = Path(path)
        self.files = [EpisodeFile(file) for file in _find_files(self.path)]
        self.lengths = np.concatenate([file.lengths for file in self.files])
        self.is_terminal = np.concatenate([file.is_terminal for file in self.files])
        described = [file.origin for file in self.files if file.origin.task]
        self.origin = described[0] if described else Origin(None, None)

    def digest(self) -> str:
        """Of the files' contents, so that it stays the same wherever they are."""
        digests = []
        for file in self.files:
            with file.path.open("rb") as content:
                digests.append(file_digest(content, "sha256").digest())
        return sha256(b"".join(sorted(digests))).hexdigest()[:16]

    def env_info(self) -> dict[str, Any]:
        """Of a task that is known only from these files. Observations stand in for its state."""
        sizes, task = self.files[0].sizes, self.origin.task
        return {key: sizes[key] for key, _, _ in SIZES} | {
            "state_shape": sizes["state_shape"] or sizes["n_agents"] * sizes["obs_shape"],
            "episode_limit": int(self.lengths.max()),
            "continuous_actions": bool(task and task.action_form["continuous_actions"]),
        }

    def require_fit(self, task: Task, *, state: bool, own_rewards: bool, endings: bool) -> None:
        """The flags say what is needed besides the task's sizes.

        With `endings`, an episode can stop unfinished only at the task's limit.
        """
        for file in self.files:
            with file.named():
                _require_sizes(file, task)
                _require_lengths(file, task.info["episode_limit"], endings)
                if file.origin.task and file.origin.task.spaces and task.spaces:
                    _require_same_meaning(file.origin.task.spaces, task.spaces)
                if state:
                    _require_state(file, task)
                if own_rewards and file.sizes["n_rewards"] != file.sizes["n_agents"]:
                    raise fault("reward", 0, "common_reward=False needs one for each agent")

    def episodes(self) -> Iterator[Episode]:
        for file in self.files:
            yield from file.episodes()


def _find_files(path: Path) -> list[Path]:
    """Those in a folder and below it. Hidden ones, such as macOS's ._part_0.h5, are not data."""
    if not os.path.exists(path):  # noqa: PTH110 (it never raises)
        raise UsageError(f"There is no file or folder {path}.", ["data"])
    if not path.is_dir():
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if file.suffix.lower() in SUFFIXES
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
        and not file.is_dir()
    ]
    if not found:
        raise UsageError(f"The folder {path} holds no {' or '.join(SUFFIXES)} file.", ["data"])
    return found


def _require_sizes(file: EpisodeFile, task: Task) -> None:
    for key, field, counted in SIZES:
        if (held := file.sizes[key]) != (wanted := np.prod((task.info | task.action_form)[key])):
            is_binned = key == "n_actions" and task.action_form["continuous_actions"]
            advice = ". Use the env_args.action_bins that the file was written with" * is_binned
            raise fault(field, 0, f"it has {held} {counted}, and the task has {wanted}{advice}")


def _require_lengths(file: EpisodeFile, limit: int, endings: bool) -> None:
    for number in np.flatnonzero(file.lengths > limit)[:1].tolist():
        problem = f"it has {file.lengths[number]} steps, and the task's limit is {limit}"
        raise fault("filled", number, problem)
    for number in np.flatnonzero(endings & ~file.is_terminal & (file.lengths < limit))[:1].tolist():
        problem = (
            f"it is cut short. It stops without an ending after {file.lengths[number]} steps, and "
            f"the task's limit is {limit}"
        )
        raise fault("terminated", number, problem)


def _require_same_meaning(logged: dict[str, Any], current: dict[str, Any]) -> None:
    """Equal sizes would hide these differences."""
    then, now = TaskSpaces.from_json(logged), TaskSpaces.from_json(current)
    if then.agents != now.agents and set(then.agents) == set(now.agents):
        raise fault("obs", 0, f"its agents are {then.agents}, and the task's are {now.agents}")
    for row, values in enumerate(np.isclose(then.action_values(), now.action_values())):
        if not values.all():
            spaces = (then.action_spaces[row], now.action_spaces[row])
            raise fault("actions", 0, "they are from {}, and the task's from {}".format(*spaces))


def _require_state(file: EpisodeFile, task: Task) -> None:
    sizes, wanted = file.sizes, np.prod(task.info["state_shape"])
    if wanted == (sizes["state_shape"] or sizes["n_agents"] * sizes["obs_shape"]):
        return
    problem = f"it has {sizes['state_shape']} numbers" if sizes["state_shape"] else "it is missing"
    problem += f", and this learner reads the task's state, of {wanted}"
    if sizes["state_shape"] == wanted + sizes["n_agents"] * sizes["n_actions"]:
        problem += ". On a battle, set env_args.state_last_action=True, as pymarl does"
    raise fault("state", 0, problem)
