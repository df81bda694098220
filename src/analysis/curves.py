"""Learning curves: each method's median over seeds, in the band between the quartiles."""

import textwrap
import warnings
from collections.abc import Iterator, Sequence
from io import BytesIO
from math import ceil
from typing import Any

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patheffects import Normal
from matplotlib.ticker import EngFormatter, FuncFormatter, MaxNLocator
from rich.cells import cell_len

from ..experiment.records import WIN_RATE
from ..utils.logging import BY_ROUND
from .annotations import Comparison
from .documents import one_line
from .fonts import fonts_for
from .grouping import Suite, Task, short_task_name
from .runs import Run
from .tables import METRIC_NAMES

# Okabe and Ito's palette, which colour-blind readers can tell apart, less its yellow.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", ":", "-.")
REFERENCE_DASHES = ("--", ":", "-.", (0, (6, 1.5, 1, 1.5, 1, 1.5)))
ADAPTERS = ("gymma", "pettingzoo")  # their names say nothing of the task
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


def characters_in(comparison: Comparison) -> frozenset[str]:
    suite, tasks, methods, lines = comparison
    references = (name for on_task in lines.values() for name in on_task)
    return frozenset("".join([*suite, *tasks, *methods, *references]))


def draw_curves(comparison: Comparison, palette: list[str], by_time: bool) -> dict[str, bytes]:
    """One panel per task, by file format. `palette` fixes the colours, from figure to figure."""
    suite, tasks, methods, lines = comparison
    columns = ceil(len(tasks) / ceil(len(tasks) / 4))
    shown = [name for name in methods if any(name in task for task in tasks.values())]
    all_references = list(dict.fromkeys(name for on_task in lines.values() for name in on_task))
    references = [name for name in all_references if any(name in lines[task] for task in tasks)]
    names = shown[:MOST_LINES]
    if len(shown) > MOST_LINES:
        names[-1] = f"and {len(shown) - MOST_LINES + 1} more"
    labels, abreast, legend = _legend_layout([*names, *references], columns * WIDTH)
    width, height = columns * WIDTH, ceil(len(tasks) / columns) * HEIGHT + legend
    families, _ = fonts_for(characters_in(comparison))
    # matplotlib embeds OpenType fonts, such as Noto's Chinese, so that PDF readers show blanks.
    # An effect, even none, makes it draw letters as outlines.
    style = STYLE | {"font.family": families, "path.effects": [Normal()] * (len(families) > 1)}

    with matplotlib.rc_context(style), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # the report has one notice instead
        figure = Figure((width, height))
        curves: dict[str, Any] = {}
        levels: dict[str, Any] = {}
        for index, (name, task) in enumerate(tasks.items()):
            left, top = index % columns * WIDTH, height - index // columns * HEIGHT
            corner = ((left + LEFT) / width, (top - HEIGHT + BOTTOM) / height)
            size = ((WIDTH - LEFT - RIGHT) / width, (HEIGHT - TOP - BOTTOM) / height)
            axes = figure.add_axes((*corner, *size))
            curves |= dict(_draw_task(axes, task, palette, by_time))
            levels |= dict(_draw_references(axes, lines[name], all_references))
            _label_axes(axes, suite, _panel_title(name, list(lines)))
        handles = [curves[name] for name in shown[:MOST_LINES]] + [
            levels[name] for name in references
        ]
        figure.legend(
            handles, labels, loc="lower center", ncols=abreast, frameon=False, labelspacing=0.3,
            columnspacing=1, handlelength=1.8, handletextpad=0.5, borderaxespad=0,
        )  # fmt: skip
        return {kind: _saved(figure, kind) for kind in ("png", "pdf")}


def _legend_layout(names: list[str], width: float) -> tuple[list[str], int, float]:
    """The wrapped labels, how many stand abreast, and the inches of height that they take."""
    labels = [_wrapped(name, width - 0.6) for name in names]
    longest = max(map(cell_len, labels)) / CHARACTERS_AN_INCH + 0.35
    abreast = max(1, min(len(labels), int(width / longest)))
    n_lines = sum(label.count("\n") + 1 for label in labels)
    return labels, abreast, LEGEND_LINE * ceil(n_lines / abreast) + 0.1


def _draw_references(axes: Any, lines: dict[str, float], order: list[str]) -> Iterator[Any]:
    for name, value in lines.items():
        dashes = REFERENCE_DASHES[order.index(name) % len(REFERENCE_DASHES)]
        yield name, axes.axhline(value, color="0.35", linestyle=dashes, linewidth=1, zorder=1.8)
    axes.autoscale(axis="y")  # or a line just inside the curves' range hugs the frame


def _draw_task(axes: Any, task: Task, palette: list[str], by_time: bool) -> Iterator[Any]:
    longest = max(run.seconds[-1] for runs in task.values() for run in runs) if by_time else 0
    unit, seconds = ("hours", 3600) if longest > 3 * 3600 else ("minutes", 60)
    for method, runs in task.items():
        x, (low, median, high) = summarise(runs)
        if by_time:  # the median time at which the seeds reached each step
            x = np.median([np.interp(x, run.steps, run.seconds) for run in runs], 0) / seconds
        turn, index = divmod(palette.index(method) % MOST_LINES, len(COLOURS))
        style = {"color": COLOURS[index], "linestyle": DASHES[turn], "linewidth": 1.3}
        axes.fill_between(x, low, high, color=COLOURS[index], alpha=0.18, linewidth=0)
        yield method, axes.plot(x, median, marker="o" if len(x) == 1 else "", **style)[0]
    axes.set_xlabel(f"Wall-clock time ({unit})" if by_time else _name_of_steps(task))
    axes.set_xlim(left=0)
    if not by_time:
        axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _name_of_steps(task: Task) -> str:
    runs = [run for seeds in task.values() for run in seeds]
    if runs[0].metric.startswith(BY_ROUND):
        return "Offline rounds"
    return "Environment steps" + ", logged ones included" * any(run.earliest for run in runs)


def _panel_title(task: str, tasks: list[str]) -> str:
    short = short_task_name(task)
    return short if list(map(short_task_name, tasks)).count(short) == 1 else task


def _label_axes(axes: Any, suite: Suite, task: str) -> None:
    room = WIDTH - LEFT - RIGHT
    is_named = suite.env not in (*ADAPTERS, task)
    subtitle = f"\n{_wrapped(suite.title, room, 1)}" if is_named else ""
    axes.set_title(_wrapped(task, room, 2 if is_named else 3) + subtitle, pad=3)
    axes.set_ylabel(METRIC_NAMES.get(suite.score, one_line(suite.metric)))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_locator(MaxNLocator(5, steps=[1, 2, 2.5, 5, 10]))
    if suite.score == WIN_RATE:
        axes.set_ylim(-0.02, 1.02)
        axes.set_yticks(np.linspace(0, 1, 5))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda share, _: f"{100 * share:.0f}"))


def _wrapped(text: str, inches: float, lines: int = 3) -> str:
    text = one_line(text)
    narrowness = len(text) / max(
        cell_len(text), len(text), 1
    )  # a Chinese character takes two cells
    width = int(inches * (CHARACTERS_AN_INCH + 3) * (narrowness or 1))
    return textwrap.fill(text, width, max_lines=lines)


def _saved(figure: Figure, kind: str) -> bytes:
    file = BytesIO()
    figure.savefig(
        file, format=kind, dpi=200, metadata={"CreationDate": None} if kind == "pdf" else {}
    )
    return file.getvalue()
