"""How fast QMIX learns on the simulator, beside published pymarl runs on the real game.

python -m benchmarks.learning.calibration CALIBRATION.json [PATTERN ...]

It trains and stores the jobs of the sweep calibration whose titles match, as stored_sweep.py does,
but stops each once it has reached 50%, or has failed to in three times the game's steps. Then it
reports on all that are stored. The file summarises the game's runs. Under learning_curves.maps.MAP
it lists groups of them, each with `algorithm`, `steps_to_50` (one per run) and
`median_win_rate_at` (by step).
"""

import json
import math
import sys
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, PercentFormatter

from mact.analysis.statistics import steps_to_reach
from mact.experiment.folders import task_name
from mact.experiment.records import WIN_RATE, Curve

from ..training_runs import RESULTS
from .catch_up import has_reached
from .stored_sweep import left_to_train, stored_seeds, train

ALLOWED_RATIO = 3


def qmix_groups(game: dict[str, Any], task: str) -> list[dict[str, Any]]:
    return [group for group in game[task] if group["algorithm"] == "qmix"]


def steps_in_game(game: dict[str, Any], task: str) -> list[float]:
    return [steps for group in qmix_groups(game, task) for steps in group["steps_to_50"]]


def is_decided(allowed_steps: float, metrics: dict[str, Any]) -> bool:
    """A test counts only once the next has been played."""
    tested = metrics.get(WIN_RATE, {"steps": []})["steps"]
    return has_reached(0.5, metrics) or any(step >= allowed_steps for step in tested[:-1])


def thousands(steps: float, judged: float = math.inf) -> str:
    return f"{steps / 1000:.0f}k" if math.isfinite(steps) else f"over {thousands(judged)}"


def draw_seeds(axes: Any, curves: list[Curve]) -> None:
    """Each seed faintly, and their median, aligned by step."""
    grid = np.linspace(0, min(curve.steps[-1] for curve in curves), 500)
    for curve in curves:
        axes.plot(curve.steps, curve.values, color="C0", lw=0.8, alpha=0.35)
    aligned = [np.interp(grid, curve.steps, curve.values) for curve in curves]
    axes.plot(grid, np.median(aligned, axis=0), color="C0", lw=2, label="qmix: median")
    axes.set(xlabel="Environment steps", xlim=(0, 1.02 * max(c.steps[-1] for c in curves)))
    axes.set(ylabel="Test win rate", ylim=(-0.02, 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(True, alpha=0.25)


def draw_game(axes: Any, groups: list[dict[str, Any]], steps_to_50: list[float]) -> None:
    points = [(int(step), wins) for g in groups for step, wins in g["median_win_rate_at"].items()]
    marks = {"color": "C3", "linestyle": "", "zorder": 3}
    axes.plot(*zip(*points, strict=True), "o", label="game: medians", **marks)
    axes.plot(steps_to_50, [0.5] * len(steps_to_50), "x", label="game: a run reaches 50%", **marks)


if __name__ == "__main__":
    game = json.loads(Path(sys.argv[1]).read_text())["learning_curves"]["maps"]
    for pattern in sys.argv[2:]:
        for job in left_to_train("calibration", pattern):
            allowed = ALLOWED_RATIO * median(steps_in_game(game, task_name(job.config)))
            train("calibration", job, until=partial(is_decided, allowed))
    cells = stored_seeds("calibration")
    figure = Figure((3.3 * len(cells), 3.3), layout="constrained")
    panels = figure.subplots(1, len(cells), squeeze=False)[0]
    print("| Map | Each seed | Median | Game's median (runs) | Ratio |\n" + "|---" * 5 + "|")
    for axes, ((env, task, _), runs) in zip(panels, cells.items(), strict=True):
        curves = [run.curve(WIN_RATE) for run in runs]
        groups, real = qmix_groups(game, task), steps_in_game(game, task)
        judged = [curve.steps[-2] for curve in curves]
        ours = [steps_to_reach(0.5, curve.steps, curve.values) for curve in curves]
        ratio = median(ours) / median(real)
        shown = f"{ratio:.1f}" if math.isfinite(ratio) else f"over {min(judged) / median(real):.1f}"
        print(
            f"| {task} ({env}) | {', '.join(map(thousands, ours, judged))} "
            f"| {thousands(median(ours), min(judged))} | {thousands(median(real))} ({len(real)}) "
            f"| {shown} |"
        )
        axes.set_title(f"{task}, n = {len(curves)}\n{env}", fontsize="medium")
        draw_seeds(axes, curves)
        draw_game(axes, groups, real)
    handles, labels = panels[-1].get_legend_handles_labels()
    figure.legend(handles, labels, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(RESULTS / "calibration" / "beside_the_game.png", dpi=130)
