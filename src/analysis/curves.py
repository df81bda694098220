"""Learning curves: each method's median over seeds, in the band between the quartiles."""

import textwrap
from collections.abc import Iterator, Sequence
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator

from ..experiment.records import WIN_RATE
from .documents import one_line
from .grouping import Suite, Task, Tasks
from .runs import Run
from .tables import METRIC_NAMES

# Okabe and Ito's palette, which colour-blind readers can tell apart, less its yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
MOST_LINES = len(COLOURS) * len(DASHES)
MOST_POINTS = 250
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "axes.titley": 1,  # or matplotlib measures every label to place the title
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "grid.color": "0.92",
    "pdf.fonttype": 42,  # publishers refuse Type 3 fonts
    "text.parse_math": False,  # names are text
}
# In inches. One panel fills a column of a two-column paper. A layout engine would triple the time.
WIDTH, HEIGHT, LEFT, RIGHT, TOP, BOTTOM, LEGEND_LINE = 3.4, 2.5, 0.72, 0.15, 0.48, 0.42, 0.155
CHARACTERS_AN_INCH = 14


def summarise(runs: Sequence[Run]) -> tuple[np.ndarray, np.ndarray]:
    """(points,) steps that all `runs` span, and the (3, points) quartiles of their values there.

    Seeds test at different steps, so each is interpolated to the others'.
    """
    first, last = max(run.steps[0] for run in runs), min(run.steps[-1] for run in runs)
    steps = np.unique(np.concatenate([run.steps for run in runs]).clip(first, last))
    if len(steps) > MOST_POINTS:
        steps = np.linspace(steps[0], last, MOST_POINTS)
    return steps, np.percentile([run.at(steps) for run in runs], [25, 50, 75], axis=0)


def draw_curves(suite: Suite, tasks: Tasks, methods: list[str], by_time: bool) -> dict[str, bytes]:
    """One panel per task, by file format. `methods` fixes the colours, from figure to figure."""
    columns = ceil(len(tasks) / ceil(len(tasks) / 4))
    rows = ceil(len(tasks) / columns)
    shown = [name for name in methods if any(name in task for task in tasks.values())]
    labels = [_wrapped(name, columns * WIDTH - 0.6) for name in shown[:MOST_LINES]]
    if len(shown) > MOST_LINES:
        labels[-1] = f"and {len(shown) - MOST_LINES + 1} more"
    longest = max(map(len, labels)) / CHARACTERS_AN_INCH + 0.3
    abreast = max(1, min(len(labels), int(columns * WIDTH / longest)))
    legend = LEGEND_LINE * ceil(sum(label.count("\n") + 1 for label in labels) / abreast) + 0.1
    width, height = columns * WIDTH, rows * HEIGHT + legend

    with matplotlib.rc_context(STYLE):
        figure = Figure((width, height))
        lines: dict[str, Any] = {}
        for index, (name, task) in enumerate(tasks.items()):
            left, top = index % columns * WIDTH, height - index // columns * HEIGHT
            corner = ((left + LEFT) / width, (top - HEIGHT + BOTTOM) / height)
            size = ((WIDTH - LEFT - RIGHT) / width, (HEIGHT - TOP - BOTTOM) / height)
            axes = figure.add_axes((*corner, *size))
            lines |= dict(_draw_task(axes, task, methods, by_time))
            _label_axes(axes, suite, name)
        handles = [lines[name] for name in shown[:MOST_LINES]]
        figure.legend(
            handles, labels, loc="lower center", ncols=abreast, frameon=False, labelspacing=0.3,
            columnspacing=1, handlelength=1.5, handletextpad=0.5, borderaxespad=0,
        )  # fmt: skip
        return {kind: _saved(figure, kind) for kind in ("png", "pdf")}


def _draw_task(axes: Any, task: Task, methods: list[str], by_time: bool) -> Iterator[Any]:
    longest = max(run.seconds[-1] for runs in task.values() for run in runs) if by_time else 0
    unit, seconds = ("hours", 3600) if longest > 3 * 3600 else ("minutes", 60)
    for method, runs in task.items():
        x, (low, median, high) = summarise(runs)
        if by_time:  # the median time at which the seeds reached each step
            x = np.median([np.interp(x, run.steps, run.seconds) for run in runs], 0) / seconds
        turn, index = divmod(methods.index(method) % MOST_LINES, len(COLOURS))
        style = {"color": COLOURS[index], "linestyle": DASHES[turn], "linewidth": 1.3}
        axes.fill_between(x, low, high, color=COLOURS[index], alpha=0.18, linewidth=0)
        yield method, axes.plot(x, median, marker="o" if len(x) == 1 else "", **style)[0]
    axes.set_xlabel(f"Wall-clock time ({unit})" if by_time else "Environment steps")
    axes.set_xlim(left=0)
    if not by_time:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _label_axes(axes: Any, suite: Suite, task: str) -> None:
    room = WIDTH - LEFT - RIGHT
    axes.set_title(f"{_wrapped(task, room, 2)}\n{_wrapped(suite.title, room, 1)}", pad=3)
    axes.set_ylabel(METRIC_NAMES.get(suite.metric, one_line(suite.metric)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    if suite.metric == WIN_RATE:
        axes.set_ylim(-0.02, 1.02)
        axes.set_yticks(np.linspace(0, 1, 5))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.0f}"))


def _wrapped(text: str, inches: float, lines: int = 3) -> str:
    return textwrap.fill(one_line(text), int(inches * (CHARACTERS_AN_INCH + 3)), max_lines=lines)


def _saved(figure: Figure, kind: str) -> bytes:
    file = BytesIO()
    figure.savefig(
        file, format=kind, dpi=200, metadata={"CreationDate": None} if kind == "pdf" else {}
    )
    return file.getvalue()
