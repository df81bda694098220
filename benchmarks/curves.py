"""Reads and draws learning curves."""

import math
from typing import Any

import numpy as np
from matplotlib.ticker import EngFormatter

WINS = "test_battle_won_mean"

Curve = dict[str, list[float]]  # "steps" and "values"


def steps_to_reach(level: float, curve: Curve) -> float:
    """The first test at which the centred mean of three reaches `level`, as for the game's runs."""
    values = np.array(curve["values"])
    smooth = (values[:-2] + values[1:-1] + values[2:]) / 3
    reached = np.flatnonzero(smooth >= level - 1e-9)  # a tie must not hang on rounding
    return curve["steps"][reached[0] + 1] if len(reached) else math.inf


def draw_seeds(axes: Any, curves: list[Curve], label: str, colour: str) -> None:
    """Each seed faintly, and their median, aligned by step."""
    grid = np.linspace(0, min(curve["steps"][-1] for curve in curves), 500)
    for curve in curves:
        axes.plot(curve["steps"], curve["values"], color=colour, lw=0.8, alpha=0.35)
    aligned = [np.interp(grid, curve["steps"], curve["values"]) for curve in curves]
    axes.plot(grid, np.median(aligned, axis=0), color=colour, lw=2, label=label)
    axes.set(xlabel="Environment steps", xlim=(0, 1.02 * grid[-1]), ylim=(-0.02, 1.03))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(True, alpha=0.25)
