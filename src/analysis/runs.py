"""One metric of each run that can be compared, and the reason for each that cannot."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np

from ..experiment.records import Config, Curve, Record, find_run_folders, read_record
from ..utils.errors import UsageError, unknown_choice

Remark = tuple[Path, str]  # a run's folder, and what the reader must know about it


@dataclass(frozen=True, eq=False)
class Run:
    folder: Path
    config: dict[str, Any]
    code: str  # the program that ran it: mact, epymarl or pymarl
    started: str
    metric: str
    steps: np.ndarray  # rising
    values: np.ndarray
    seconds: np.ndarray  # of running, at each step; empty if the run kept no times

    @property
    def is_timed(self) -> bool:
        return len(self.seconds) > 0

    def at(self, steps: Any) -> Any:
        return np.interp(steps, self.steps, self.values)


def load_runs(
    roots: Iterable[Path], metric: str | None, step: int | None
) -> tuple[list[Run], list[Remark]]:
    """With a `step`, a run counts once it has come that far. Otherwise it must have finished."""
    runs, remarks = [], []
    logged: set[str] = set()
    for folder in find_run_folders(roots):
        try:
            record = read_record(folder)
            logged |= record.metrics.keys()
            runs.append(_comparable(record, metric, step))
            if not _has_finished(record):
                remarks.append((folder, f"Unfinished, but counted: it has reached step {step:,}."))
        except UsageError as reason:
            remarks.append((folder, f"Left out. {reason}".replace(f"{folder}/", "")))
    if metric and logged and metric not in logged:
        raise unknown_choice("metric", metric, logged)
    return runs, remarks


def _comparable(record: Record, metric: str | None, step: int | None) -> Run:
    status, metric = record.state.status, metric or record.score_name
    if record.config.get("evaluate") or record.config.get("save_replay"):
        raise UsageError("It only tested a checkpoint.")
    if status == "FAILED":
        raise UsageError("It FAILED.")
    if step is None and not _has_finished(record):
        raise UsageError(f"It is unfinished: its status is {status}.")
    if metric is None or metric not in record.metrics:
        raise UsageError(f"It logged no {metric or 'test'}.")

    curve = record.curve(metric)
    steps, values = np.array(curve.steps), np.array(curve.values)
    if not np.isfinite([steps, values]).all():
        raise UsageError(f"Its {metric} is not finite.")
    if (np.diff(steps) < 0).any():
        raise UsageError(f"Its {metric} goes back in steps.")
    # The last episode runs over the budget, and the test that follows stands for the budget.
    budget = Config(**record.config).t_max
    if budget and len(steps) > 1 and steps[-2] <= budget < steps[-1]:
        steps[-1] = budget
    if step is not None and steps[-1] < step:
        raise UsageError(f"Its {metric} ends at step {steps[-1]:,.0f}, before {step:,}.")
    seconds, started = _seconds_running(record, curve), str(record.state.start_time)
    return Run(record.folder, record.config, _code(record), started, metric, steps, values, seconds)


def _code(record: Record) -> str:
    if "token" in record.state.meta:
        return "mact"
    return "pymarl" if "rnn_hidden_dim" in record.config else "epymarl"


def _has_finished(record: Record) -> bool:
    status, config = record.state.status, Config(**record.config)
    if status == "RUNNING" and _code(record) != "mact" and record.score_name and config.t_max:
        # pymarl exits before Sacred can mark it complete. It is, if no further test was due.
        return record.curve(record.score_name).steps[-1] + config.test_interval > config.t_max
    return status == "COMPLETED"


def _seconds_running(record: Record, curve: Curve) -> np.ndarray:
    """Leaves out each pause, from the last point logged before it to the resume."""
    state = record.state
    if not (curve.timestamps and state.start_time):
        return np.empty(0)

    def since_start(times: list[datetime], start: datetime = state.start_time) -> np.ndarray:
        naive_start = start.replace(tzinfo=None)
        return np.array([(t.replace(tzinfo=None) - naive_start).total_seconds() for t in times])

    clock = since_start(curve.timestamps)
    running, resumes = clock.copy(), since_start(state.resume_times)
    if len(resumes):
        logged = [since_start(record.curve(name).timestamps) for name in record.metrics]
        signs_of_life = np.concatenate([[0], resumes, *logged])
        for resume in resumes:
            pause = resume - signs_of_life[signs_of_life < resume].max(initial=0)
            running[clock >= resume] -= pause
    return running
