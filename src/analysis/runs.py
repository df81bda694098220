"""One metric of each run that can be compared, and the reason for each that cannot."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..experiment.records import Config, Record, find_run_folders, logs_behind
from ..utils.errors import UsageError, unknown_choice
from ..utils.logging import BY_ROUND
from .packs import pack_readers
from .salvage import UNKNOWN, furthest_step, salvage_curve, salvage_record
from .selection import chosen_runs

# pymarl exits before Sacred has written its last ten seconds: up to 3% of a short run's budget.
UNWRITTEN_SHARE = 0.05


class Remark(NamedTuple):
    """What the reader must know about a run."""

    folder: Path
    text: str
    is_left_out: bool = False
    counts_at: int = 0  # the last step that `--at` could name for it, if it ends too early


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    config: dict[str, Any]
    code: str  # the program that ran it: mact, epymarl or pymarl
    started: str
    metric: str
    steps: np.ndarray  # rising. They count logged steps too, or else they are offline rounds.
    values: np.ndarray
    seconds: np.ndarray  # of running, at each step; empty if the run kept no times

    @property
    def is_timed(self) -> bool:
        return len(self.seconds) > 0

    @property
    def earliest(self) -> int:
        return _logged_steps(self.config, self.metric)

    def at(self, steps: Any) -> Any:
        return np.interp(steps, self.steps, self.values)


def run_readers(roots: Iterable[Path]) -> Iterator[tuple[Path, Callable[[], Record]]]:
    """The place and the reader of each run in these folders and packs."""
    folders, packs = [], {}
    for root in roots:
        if root.suffix == ".jsonl" and not root.is_dir():
            packs[root.resolve()] = root
        else:
            folders.append(root)
    for folder in find_run_folders(folders):
        yield folder, partial(salvage_record, folder)
    for path in packs.values():
        yield from pack_readers(path)


def load_runs(
    roots: Iterable[Path],
    metric: str | None,
    step: int | None,
    only: Iterable[str] = (),
    skip: Iterable[str] = (),
) -> tuple[list[Run], list[Remark]]:
    """With a `step`, a run counts once it has come that far. Otherwise it must have finished."""
    runs, remarks = [], []
    outcomes: list[tuple[dict[str, Any], set[str], Run | None, Remark]] = []
    for folder, read in run_readers(roots):
        try:
            record = read()
        except UsageError as reason:
            remarks.append(Remark(folder, str(reason).replace(f"{folder}/", ""), is_left_out=True))
        else:
            outcomes.append((record.config, set(record.metrics), *_judged(record, metric, step)))

    logged: set[str] = set()
    chosen = chosen_runs([config for config, *_ in outcomes], only, skip)
    for is_chosen, (_, names, run, remark) in zip(chosen, outcomes, strict=True):
        if is_chosen:
            logged |= names
            runs += [run] if run else []
            remarks += [remark] if remark.text else []
    if metric and logged and metric not in logged:
        raise unknown_choice("metric", metric, logged)
    return runs, remarks


def _judged(record: Record, metric: str | None, step: int | None) -> tuple[Run | None, Remark]:
    notes = list(record.damage)
    try:
        run, damage = _read_run(record, metric)
    except UsageError as reason:
        return None, Remark(record.folder, " ".join([*notes, str(reason)]), is_left_out=True)
    notes += damage
    config, end = Config(**record.config), int(run.steps[-1])

    # A damaged curve that ends early would cut every other run on its task short.
    counts = not notes or _is_near_budget(end - run.earliest, config, tests_missed=2)
    if not _has_finished(record, config):
        budget = f" of {config.t_max:,.0f}" if config.t_max else ""
        counts = False
        notes.append(f"{_how_it_ended(record)} at step {furthest_step(record):,.0f}{budget}.")
    elif record.state.status != "COMPLETED" and end + config.test_interval <= (config.t_max or 0):
        notes.append(f"Its last test was not written, and the one before is at step {end:,}.")

    if step is not None and step < run.earliest:
        counts = False
        notes.append(f"It learnt from {run.earliest:,} logged steps, which is more than {step:,}.")
    elif step is not None and not (counts := end >= step):
        notes.append(f"Its {run.metric} ends at step {end:,}, before {step:,}.")
    if counts:
        return run, Remark(record.folder, " ".join(notes))
    notes += [f"--at {end} would count it."] if end else []
    return None, Remark(record.folder, " ".join(notes), is_left_out=True, counts_at=end)


def _read_run(record: Record, metric: str | None) -> tuple[Run, list[str]]:
    config, metric = record.config, metric or record.score_name
    # Without a checkpoint, pymarl and EPyMARL ignore both keys and train.
    if config.get("checkpoint_path") and (config.get("evaluate") or config.get("save_replay")):
        raise UsageError("It only tested a checkpoint.")
    if metric is None or metric not in record.metrics:
        raise UsageError(_why_there_is_no_score(record, metric))

    curve, damage = salvage_curve(record, metric)
    steps, values = np.array(curve.steps), np.array(curve.values)
    # The last episode runs over the budget, and the test that follows stands for the budget.
    budget = Config(**config).t_max
    is_by_step = not metric.startswith(BY_ROUND)
    if is_by_step and budget and len(steps) > 1 and steps[-2] <= budget < steps[-1]:
        steps[-1] = budget
    steps += _logged_steps(config, metric)
    seconds = np.empty(0)
    with suppress(UsageError):  # pauses are found from every curve, and another may be damaged
        seconds = record.seconds_running(curve)
    started = str(record.state.start_time or "")
    return Run(
        record.folder, config, _code(record), started, metric, steps, values, seconds
    ), damage


def _logged_steps(config: dict[str, Any], metric: str) -> int:
    """Somebody paid for them, so they come first on the axis of steps."""
    return 0 if metric.startswith(BY_ROUND) else sum(logs_behind(config).values())


def _why_there_is_no_score(record: Record, metric: str | None) -> str:
    means = [name for name in record.metrics if name.startswith("test_") and name.endswith("_mean")]
    if metric is None and means:
        return f"It logged no test win rate or return. --metric can name {', '.join(means)}."
    if record.state.status == "COMPLETED":
        return f"It logged no {metric or 'test'}."
    return f"{_how_it_ended(record)}, and logged no {metric or 'test'}."


def _how_it_ended(record: Record) -> str:
    status = record.state.status
    return "It FAILED" if status == "FAILED" else f"It is unfinished ({status})"


def _code(record: Record) -> str:
    if "token" in record.state.meta or "sc2_fallback" in record.config:
        return "mact"
    return "pymarl" if "rnn_hidden_dim" in record.config else "epymarl"


def _has_finished(record: Record, config: Config) -> bool:
    """pymarl exits before Sacred can mark a run complete, so its steps must tell."""
    status = record.state.status
    if status == UNKNOWN or (status == "RUNNING" and _code(record) != "mact"):
        return _is_near_budget(furthest_step(record), config, tests_missed=1)
    return status == "COMPLETED"


def _is_near_budget(step: float, config: Config, tests_missed: int) -> bool:
    if not (budget := config.t_max):
        return False
    return budget - step <= max(tests_missed * config.test_interval, UNWRITTEN_SHARE * budget)
