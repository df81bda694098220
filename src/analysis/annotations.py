"""What an author adds to a comparison: names of their own, and reference lines."""

import re
from collections.abc import Iterable, Sequence
from math import isfinite
from typing import NamedTuple

from ..experiment.records import WIN_RATE
from ..utils.errors import UsageError, unknown_choice
from .grouping import Suite, Tasks, method_names, short_task_name
from .selection import matches

LINE = re.compile(
    r"(?P<name>.+?)=\s*(?P<value>[-+]?[\d.]+(e[-+]?\d+)?)\s*(?P<percent>%?)\s*(@(?P<task>.+))?",
    re.IGNORECASE,
)


class Line(NamedTuple):
    name: str
    value: float
    task: str | None  # a pattern


class Comparison(NamedTuple):
    """A suite as it is shown."""

    suite: Suite
    tasks: Tasks
    methods: list[str]  # in the order of columns and legends
    lines: dict[str, dict[str, float]]  # by task, then by name


def read_line(text: str) -> Line:
    """NAME=VALUE or NAME=VALUE@TASK."""
    try:
        if (found := LINE.fullmatch(text)) and isfinite(value := float(found["value"])):
            value /= 100 if found["percent"] else 1
            return Line(found["name"].strip(), value, found["task"] and found["task"].strip())
    except ValueError:
        pass
    raise UsageError(
        f"--line takes NAME=VALUE[@TASK], such as Random=13.2 or Script=40%@3m, not {text!r}."
    )


def annotated(
    suites: dict[Suite, Tasks], renames: Sequence[Sequence[str]], lines: Sequence[Line]
) -> list[Comparison]:
    """Renamed methods and tasks come first, in the order given."""
    labels = {name for tasks in suites.values() for name in [*tasks, *method_names(tasks)]}
    for old, new in renames:
        if not any(_renamed(label, old, new) is not None for label in labels):
            raise unknown_choice("method or task", old, labels, "after --rename")
        if not new.strip():
            raise UsageError(f"--rename gives {old} an empty name.")

    comparisons, unused = [], set(lines)
    n_tasks = len({name for tasks in suites.values() for name in tasks})
    for suite, tasks in suites.items():
        methods = _new_names(method_names(tasks), renames)
        shown: Tasks = {}
        references = {}
        for task, name in _distinct(_new_names(tasks, renames), "").items():
            present = {old: new for old, new in methods.items() if old in tasks[task]}
            shown[name] = {new: tasks[task][old] for old, new in _distinct(present, task).items()}
            here = [line for line in lines if _is_on(line, [task, name], n_tasks)]
            references[name] = {line.name: _checked_value(line, suite) for line in here}
            unused -= set(here)
        order = list(dict.fromkeys(methods.values()))
        comparisons.append(Comparison(suite, shown, order, references))
    for line in unused:
        known = {name for comparison in comparisons for name in comparison.tasks}
        raise unknown_choice("task", line.task, known, "after --line")
    return comparisons


def _renamed(label: str, old: str, new: str) -> str | None:
    """`old` is a whole label, or the name before a variant's settings, which then stay."""
    if matches(label, old):
        return new
    name, bracket, settings = label.partition(" (")
    return new + bracket + settings if old in (name, short_task_name(name)) else None


def _new_names(labels: Iterable[str], renames: Sequence[Sequence[str]]) -> dict[str, str]:
    """The first rename that fits a label decides its name and its place."""
    names: dict[str, str] = {}
    for old, new in renames:
        for label in labels:
            if name := _renamed(label, old, new):
                names.setdefault(label, name)
    return names | {label: label for label in labels if label not in names}


def _distinct(names: dict[str, str], task: str) -> dict[str, str]:
    first: dict[str, str] = {}
    for old, new in names.items():
        if first.setdefault(new, old) != old:
            raise UsageError(
                f"--rename would pool {first[new]} with {old}{task and ' on '}{task}, as {new}. "
                "Give them different names, or leave one out with --skip."
            )
    return names


def _is_on(line: Line, names: list[str], n_tasks: int) -> bool:
    if line.task is None and n_tasks > 1:
        raise UsageError(
            f"There are {n_tasks} tasks, so --line must say which has {line.name}: "
            f"add @{names[0]} after the value, or @* for all."
        )
    return any(_renamed(name, line.task or "*", name) for name in names)


def _checked_value(line: Line, suite: Suite) -> float:
    if suite.score == WIN_RATE and not 0 <= line.value <= 1:
        raise UsageError(
            f"--line gives {line.name} a win rate of {line.value:g}. Write 0 to 1, or 0% to 100%."
        )
    return line.value
