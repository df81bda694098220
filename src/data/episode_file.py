"""Reading an episode file: HDF5 with the fields of pymarl's episode batch, padded in time."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..components.task import Task
from ..envs.pettingzoo.spaces import TaskSpaces
from ..utils.errors import UsageError
from .episodes import BY_AGENT, SEEN, Episode, checked_episode, fault

REQUIRED = ("obs", "actions", "avail_actions", "reward", "terminated", "filled")
ORIGIN = "mact"  # the attribute that holds an `Origin`
BLOCK_BYTES = 32_000_000  # read at once, padding included
MOST_SLOTS = 1_000_000  # of an episode


class Origin(NamedTuple):
    """What a file of ours says of its task. Those of pymarl's forks say nothing."""

    name: str | None
    task: Task | None
    is_scaled: bool = False  # its numbers lie within about ±1, as SMAC's do

    def to_json(self) -> str:
        return json.dumps(self._asdict() | {"task": self.task and self.task.to_json()})


class EpisodeFile:
    """It holds the file's outline. Only `episodes` reads what was seen and done."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._opened() as file:
            fields = _fields(file)
            self.lengths, self.is_terminal, n_filled = _outline(fields)
            _require_long_enough(fields, self.lengths, n_filled)
            self._n_filled = n_filled
            self.sizes = _sizes(fields)
            self.origin = _origin(file.attrs.get(ORIGIN), self.sizes)

    def episodes(self) -> Iterator[Episode]:
        """Each is checked as it is read. Padding is never looked at."""
        with self._opened() as file:
            fields = {k: v for k, v in _fields(file).items() if k not in ("terminated", "filled")}
            longest = int(self._n_filled.max())
            for rows in _blocks(fields, len(self.lengths), longest):
                n_slots = int(self._n_filled[rows].max())
                block = {name: _read(name, field, rows, n_slots) for name, field in fields.items()}
                for row, number in enumerate(range(rows.start, rows.stop)):
                    given = {
                        name: values[
                            row, : _rows_needed(name, self.lengths, self._n_filled)[number]
                        ]
                        for name, values in block.items()
                    }
                    yield checked_episode(given, self.is_terminal[number], number)

    @contextmanager
    def named(self) -> Iterator[None]:
        """Puts the file's name before a mistake's message."""
        try:
            yield
        except UsageError as error:
            raise UsageError(f"{self.path}: {error}", ["data"]) from None

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        with self.named():
            try:
                with import_module("h5py").File(self.path, "r") as file:
                    yield file
            except (OSError, KeyError, RuntimeError) as error:  # h5py's words for damage
                raise UsageError(_why_unreadable(error)) from None


def _why_unreadable(error: Exception) -> str:
    if "truncated file" in str(error):
        return "The file is cut short, so no field of any episode can be read."
    if isinstance(error, BlockingIOError):
        return "Another program is still writing it."
    return f"It is damaged, or is not an HDF5 file. {error}"


def _fields(file: Any) -> dict[str, Any]:
    """Plain numbers in this very file, for as many episodes each."""
    h5py, fields = import_module("h5py"), {}
    for name in (*REQUIRED, *["state"] * ("state" in file)):
        link = file.get(name, getlink=True)
        if link is None:
            raise UsageError(f"It lacks the field {name}. It has: {', '.join(file) or 'none'}.")
        field = file[name] if isinstance(link, h5py.HardLink) else None
        if not isinstance(field, h5py.Dataset) or field.external or field.is_virtual:
            raise UsageError(f"{name} must be an array that is stored in the file itself.")
        axes = ("episodes", "steps + 1", *["agents"] * (name in BY_AGENT))
        if field.dtype.kind not in "biuf" or field.ndim < len(axes) or not field.size:
            raise UsageError(
                f"{name} must hold numbers of shape ({', '.join(axes)}, ...), and holds "
                f"{field.dtype} of shape {field.shape}."
            )
        fields[name] = field
    most = max(fields, key=lambda name: len(fields[name]))
    for name, field in fields.items():
        if len(field) < len(fields[most]):
            raise fault(name, len(field), f"it is missing. {most} has {len(fields[most])} episodes")
    return fields


def _outline(fields: dict[str, Any]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each episode: its steps, whether it ended the task, and its filled slots."""
    flags = {name: fields[name] for name in ("filled", "terminated")}
    for name, field in flags.items():
        if prod(field.shape[2:]) != 1 or field.shape[1] > MOST_SLOTS:
            raise UsageError(
                f"{name} must have one flag a step, for up to {MOST_SLOTS:,} steps. "
                f"Its shape is {field.shape}."
            )
    outlines = []
    for rows in _blocks(flags, len(fields["filled"]), fields["filled"].shape[1]):
        block = (_read(name, field, rows, MOST_SLOTS) for name, field in flags.items())
        for number, (filled, terminated) in enumerate(zip(*block, strict=True), rows.start):
            outlines.append(_outline_of(filled.ravel(), terminated.ravel(), number))
    lengths, is_terminal, n_filled = map(np.array, zip(*outlines, strict=True))
    return lengths, is_terminal, n_filled


def _outline_of(filled: np.ndarray, terminated: np.ndarray, number: int) -> tuple[int, bool, int]:
    n_filled = int(np.count_nonzero(filled))
    for name, flags in (("filled", filled), ("terminated", terminated[:n_filled])):
        if len(odd := np.flatnonzero((flags != 0) & (flags != 1))):
            raise fault(name, number, f"{flags[odd[0]]} is not 0 or 1", odd[0])
    if not filled[:n_filled].all():
        raise fault("filled", number, "it is 0 here, and 1 later", int(filled.argmin()))
    endings = np.flatnonzero(terminated[:n_filled])
    # offpymarl's copies of OG-MARL's data end with the last step, and have no slot after it.
    n_steps = int(endings[0]) + 1 if len(endings) else n_filled - 1
    if n_steps < 1:
        raise fault("filled", number, "it has no step")
    if n_steps < n_filled - 1:
        problem = f"the episode ends here, but filled goes on to step {n_filled - 1}"
        raise fault("terminated", number, problem, n_steps - 1)
    return n_steps, bool(len(endings)), n_filled


def _rows_needed(name: str, lengths: np.ndarray, n_filled: np.ndarray) -> np.ndarray:
    return n_filled if name in SEEN else lengths


def _require_long_enough(fields: dict[str, Any], lengths: np.ndarray, n_filled: np.ndarray) -> None:
    for name, field in fields.items():
        needed, held = _rows_needed(name, lengths, n_filled), field.shape[1]
        if needed.max() > held:
            number = int(np.argmax(needed > held))
            raise fault(name, number, f"it is cut short, at {held} of {needed[number]} rows")


def _sizes(fields: dict[str, Any]) -> dict[str, int]:
    """As in `get_env_info`. Without a state, its size is 0."""
    return {
        "n_agents": fields["obs"].shape[2],
        "obs_shape": prod(fields["obs"].shape[3:]),
        "action_parts": prod(fields["actions"].shape[3:]),
        "n_actions": prod(fields["avail_actions"].shape[3:]),
        "state_shape": prod(fields["state"].shape[2:]) if "state" in fields else 0,
        "n_rewards": prod(fields["reward"].shape[2:]),
    }


def _origin(text: Any, sizes: dict[str, int]) -> Origin:
    if text is None:
        return Origin(None, None)
    try:
        stored = json.loads(text)
        task = Task.from_json(stored["task"])
        origin = Origin(stored["name"] and str(stored["name"]), task, bool(stored["is_scaled"]))
        spaces = task.spaces and TaskSpaces.from_json(task.spaces)
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"Its attribute {ORIGIN} is damaged: {error!r}.") from None
    # Whoever has since changed the arrays has made it another task.
    shape = (sizes["n_agents"], sizes["obs_shape"], sizes["n_actions"])
    parts: list[Any] = [part for part in (task.layout, spaces) if part]
    is_current = all((part.n_agents, part.obs_size, part.n_actions) == shape for part in parts)
    return origin if is_current else Origin(None, None)


def _blocks(fields: dict[str, Any], n_episodes: int, n_slots: int) -> Iterator[slice]:
    slot_bytes = sum(field.dtype.itemsize * prod(field.shape[2:]) for field in fields.values())
    size = max(1, BLOCK_BYTES // (n_slots * slot_bytes))
    return (slice(start, min(start + size, n_episodes)) for start in range(0, n_episodes, size))


def _read(name: str, field: Any, rows: slice, n_slots: int) -> np.ndarray:
    try:
        return field[rows, :n_slots]
    except OSError as error:
        if (middle := (rows.start + rows.stop) // 2) == rows.start:
            raise fault(name, rows.start, f"the file is damaged here. {error}") from None
        halves = (slice(rows.start, middle), slice(middle, rows.stop))
    return np.concatenate([_read(name, field, half, n_slots) for half in halves])
