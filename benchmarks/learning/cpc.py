"""Prints what AC-CPC adds to a team's score and to its model's forecasts.

python -m benchmarks.learning.cpc

It reads what stored_sweep.py has stored of the sweep cpc. One test is too noisy to show a small
gain, and its open-loop errors come from few episodes, so it also averages a run's tests.
"""

from collections import defaultdict
from statistics import fmean

import numpy as np

from mact.analysis.statistics import Scores, aggregate
from mact.experiment.folders import task_name
from mact.experiment.records import Record

from .stored_sweep import read_stored

DECIMALS = {"Final return": 1, "Mean return": 1, "Forecast error": 2}


def figures(run: Record) -> tuple[float, float, float]:
    """The first test is left out, since nothing has been learnt by then."""
    returns, error, repeat = (
        run.metrics[name]["values"][1:]
        for name in (run.score_name, "test_obs_error_5", "test_obs_error_5_repeat")
    )
    return returns[-1], fmean(returns), fmean(error) / fmean(repeat)


def gain(scores: Scores) -> np.ndarray:
    with_cpc, without = scores
    return with_cpc.mean(-1) - without.mean(-1)


def cells(with_cpc: np.ndarray, without: np.ndarray, decimals: int) -> list[str]:
    shown = f"{{:.{decimals}f}}".format
    value, interval = aggregate(gain, [with_cpc, without])
    bounds = ", ".join(map(shown, interval)) if interval else "too few seeds"
    each_seed = (", ".join(map(shown, seeds)) for seeds in (with_cpc, without))
    return [*each_seed, f"{shown(value)} [{bounds}]"]


if __name__ == "__main__":
    tasks: dict[str, tuple[list, list]] = defaultdict(lambda: ([], []))
    for run in read_stored("cpc"):
        tasks[task_name(run.config)][not run.config["cpc_coef"]].append(figures(run))
    print("| Task | Figure | `mact` | `cpc_coef=0` | Difference of means |\n" + "|---" * 5 + "|")
    for task, arms in tasks.items():
        for (figure, decimals), *seeds in zip(
            DECIMALS.items(), *map(np.transpose, arms), strict=True
        ):
            print(f"| {task} | {figure} | {' | '.join(cells(*seeds, decimals))} |")
