"""Sacred run folders as data: ours, EPyMARL's and the original pymarl's."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import numpy as np
from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    NonNegativeInt,
    ValidationError,
    model_validator,
)

from ..envs.absent import NO_ENV
from ..utils.errors import UsageError
from ..utils.files import read_json
from ..utils.logging import HELD_OUT
from .compatibility import SET_BY_TASK

WIN_RATE = "test_battle_won_mean"
# The first that a run has is its score. With individual rewards, the team's return is the last.
SCORES = (WIN_RATE, "test_return_mean", "test_total_return_mean")
HELD_OUT_ERROR = f"{HELD_OUT}obs_error_1"  # the score of a run that has no environment
EARLIER_DATA = "data_of_checkpoint"  # a stored config's record of its models' `logs_behind`
# What a stored config says of its run, beside the settings.
RECORDS = {SET_BY_TASK, EARLIER_DATA, "data_steps", "data_digest"}
RECORDS |= {"simulator_version", "resumed_under_simulator_version"}
SACRED_FILES = {"config.json", "run.json", "metrics.json"}


def unwrap(value: Any) -> Any:
    """Sacred stores a NumPy scalar as a dict."""
    return value.get("value") if isinstance(value, dict) else value


def logs_behind(config: dict[str, Any]) -> dict[str, int]:
    """The steps of each data set that a run or its starting models were given, by its digest."""
    own = {str(config.get("data_digest")): config.get("data_steps", 0)}
    return {key: int(n) for key, n in (config.get(EARLIER_DATA, {}) | own).items() if n}


class Curve(BaseModel):
    steps: list[float]
    values: list[Annotated[float, BeforeValidator(unwrap)]]
    timestamps: list[datetime] = []  # pymarl has none
    seconds: list[float] = []  # of running: a packed run has these in their place

    @model_validator(mode="after")
    def _is_whole(self) -> "Curve":
        lengths = {len(self.values), len(self.timestamps or self.seconds or self.steps)}
        if lengths != {len(self.steps)} or not self.steps:
            raise ValueError("its steps and values do not pair up")
        return self


class Config(BaseModel):
    """What every run of the pymarl family stores."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str
    env: str
    env_args: dict[str, Any]
    seed: int
    t_max: float | None = None
    test_interval: float = 0
    data_steps: NonNegativeInt = 0  # only ours have these two
    data_of_checkpoint: dict[str, NonNegativeInt] = {}


class Entry(BaseModel):
    """The parts of `run.json` that tell how a run went."""

    status: str
    start_time: datetime | None = None
    heartbeat: datetime | None = None
    stop_time: datetime | None = None
    resume_times: list[datetime] = []
    meta: dict[str, Any] = {}
    experiment: dict[str, Any] = {}


class Record(NamedTuple):
    folder: Path
    config: dict[str, Any]
    entry: dict[str, Any]
    metrics: dict[str, Any]  # by name, in the form of a `Curve` if the file is sound
    damage: tuple[str, ...] = ()  # what could not be read, if it was read in part

    @property
    def state(self) -> Entry:
        return checked(Entry, self.entry, "run.json")

    def curve(self, name: str) -> Curve:
        return checked(Curve, self.metrics[name], f"the curve {name}")

    @property
    def score_name(self) -> str | None:
        names = [HELD_OUT_ERROR] if self.config["env"] == NO_ENV else SCORES
        return next((name for name in names if name in self.metrics), None)

    def seconds_running(self, curve: Curve) -> np.ndarray:
        """At each point, less each pause: from the last point logged before it to the resume."""
        state = self.state
        if not (curve.timestamps and state.start_time):
            return np.array(curve.seconds)
        start = state.start_time.replace(tzinfo=None)

        def since_start(times: list[datetime]) -> np.ndarray:
            return np.array([(time.replace(tzinfo=None) - start).total_seconds() for time in times])

        clock = since_start(curve.timestamps)
        running, resumes = clock.copy(), since_start(state.resume_times)
        if len(resumes):
            logged = [since_start(self.curve(name).timestamps) for name in self.metrics]
            signs_of_life = np.concatenate([[0], resumes, *logged])
            for resume in resumes:
                pause = resume - signs_of_life[signs_of_life < resume].max(initial=0)
                running[clock >= resume] -= pause
        return running


def find_run_folders(roots: Iterable[Path]) -> list[Path]:
    """Each folder once, however many roots and links lead to it."""
    seen: set[str] = set()
    folders: list[Path] = []
    for root in roots:
        if not os.path.isdir(root):  # noqa: PTH112 (it never raises)
            raise UsageError(f"{root} is not a folder.")
        folders += _walk(root, seen)
    return folders


def _walk(root: Path, seen: set[str]) -> Iterator[Path]:
    closed: list[OSError] = []  # passed on as runs, so that reading them reports them
    for folder, children, files in os.walk(root, onerror=closed.append, followlinks=True):
        real = os.path.realpath(folder)
        is_run = len(found := SACRED_FILES.intersection(files)) > 1 or (
            found and Path(real).name.isdecimal()
        )
        if is_run and real not in seen:
            yield Path(folder)
        children[:] = [] if is_run or real in seen else sorted(children)
        seen.add(real)
    yield from (Path(error.filename) for error in closed)


def read_record(folder: Path) -> Record:
    """Raises a `UsageError` that says what is wrong with an unreadable one."""
    config, entry = read_json(folder / "config.json"), read_json(folder / "run.json")
    metrics = _read_if_there(folder / "metrics.json")
    metrics = metrics or curves_in_info(_read_if_there(folder / "info.json"))
    return checked_record(Record(folder, config, entry, metrics))


def curves_in_info(info: dict[str, Any]) -> dict[str, Any]:
    """In `info.json`, NAME holds a metric's values and NAME_T the steps at which it had them."""
    return {
        name: {"steps": info[f"{name}_T"], "values": values}
        for name, values in info.items()
        if f"{name}_T" in info
    }


def checked_record(record: Record) -> Record:
    checked(Config, record.config, "config.json")
    checked(Entry, record.entry, "run.json")
    return record


def _read_if_there(path: Path) -> dict[str, Any]:
    return read_json(path) if path.exists() else {}


def checked(model: Any, content: Any, what: str) -> Any:
    try:
        return model.model_validate(content)
    except ValidationError as error:
        problem = error.errors()[0]
        place = "".join(f", at {part}" for part in problem["loc"][:1])
        reason = problem["msg"].removeprefix("Value error, ")
        raise UsageError(f"Cannot read {what}{place}: {reason}.") from None
