"""Which figures a comparison has, and drawing them all."""

import os
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from ..experiment.folders import safe_name
from ..utils.files import write_whole
from .curves import draw_curves
from .grouping import Suite, Tasks, method_names

FIGURES_WORTH_A_PROCESS = 8


class Plot(NamedTuple):
    stem: str
    description: str  # empty for one that the report does not show
    suite: Suite
    tasks: Tasks
    methods: list[str]
    by_time: bool


def save_figures(suites: dict[Suite, Tasks], folder: Path) -> dict[Suite, list[tuple[str, bytes]]]:
    """Returns the description and PNG of each that shows one map."""
    plots = [plot for suite, tasks in suites.items() for plot in _plots(suite, tasks)]
    pictures: dict[Suite, list[tuple[str, bytes]]] = {suite: [] for suite in suites}
    taken: Counter[str] = Counter()
    for plot, files in zip(plots, _draw_all(plots), strict=True):
        # Two names may become one when made safe, or on a disk that ignores case.
        taken[key := plot.stem.lower()] += 1
        stem = plot.stem if taken[key] == 1 else f"{plot.stem}+{taken[key]}"
        for kind, content in files.items():
            write_whole(folder / f"{stem}.{kind}", content)
        if plot.description:
            pictures[plot.suite].append((plot.description, files["png"]))
    return pictures


def _plots(suite: Suite, tasks: Tasks) -> Iterator[Plot]:
    methods = method_names(tasks)
    if len(tasks) > 1:
        yield Plot(f"{safe_name(suite.env)}_all_steps", "", suite, tasks, methods, False)
    for name, task in tasks.items():
        stem = safe_name(f"{suite.env}_{name}")
        yield Plot(f"{stem}_steps", f"{name}, by step", suite, {name: task}, methods, False)
        timed = {method: [run for run in runs if run.is_timed] for method, runs in task.items()}
        if timed := {method: runs for method, runs in timed.items() if runs}:
            yield Plot(f"{stem}_time", f"{name}, by time", suite, {name: timed}, methods, True)


def _draw_all(plots: list[Plot]) -> list[dict[str, bytes]]:
    n_processes = min(os.cpu_count() or 1, len(plots) // FIGURES_WORTH_A_PROCESS)
    if n_processes < 2:
        return list(map(_draw, plots))
    with ProcessPoolExecutor(n_processes, get_context("spawn")) as pool:
        return list(pool.map(_draw, plots))


def _draw(plot: Plot) -> dict[str, bytes]:
    return draw_curves(plot.suite, plot.tasks, plot.methods, plot.by_time)
