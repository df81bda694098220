"""Prints what AC-CPC adds to a team's score and to its model's forecasts.

python -m benchmarks.learning.cpc [SWEEP]

It reads what stored_sweep.py has stored of SWEEP, cpc or cpc_paper. One test is too noisy to show
a small gain, and its open-loop errors come from few episodes, so it also averages a run's tests.
"""

import sys
from collections import defaultdict
from statistics import fmean

import numpy as np

from mact.analysis.documents import Section, Table, markdown
from mact.analysis.statistics import Scores, aggregate
from mact.experiment.folders import task_name
from mact.experiment.records import WIN_RATE, Record

from .forecasts import forecast_error
from .stored_sweep import read_stored

DECIMALS = {"Final score": 1, "Mean score": 1, "Forecast error": 2}


def figures(run: Record) -> tuple[float, float, float]:
    """The first test is left out, since nothing has been learnt by then."""
    learning = slice(1, None)
    scores = run.metrics[run.score_name]["values"][learning]
    unit = 100 if run.score_name == WIN_RATE else 1
    return unit * scores[-1], unit * fmean(scores), forecast_error(run, learning)


def gain(scores: Scores) -> np.ndarray:
    with_cpc, without = scores
    return with_cpc.mean(-1) - without.mean(-1)


def cells(with_cpc: np.ndarray, without: np.ndarray, decimals: int) -> list[str]:
    shown = f"{{:.{decimals}f}}".format
    value, interval = aggregate(gain, [with_cpc, without])
    bounds = ", ".join(map(shown, interval)) if interval else "too few seeds"
    each_seed = (", ".join(map(shown, seeds)) for seeds in (with_cpc, without))
    return [*each_seed, f"{shown(value)} [{bounds}]"]


def table(runs: list[Record]) -> Table:
    tasks: dict[str, tuple[list, list]] = defaultdict(lambda: ([], []))
    for run in runs:
        tasks[task_name(run.config)][not run.config["cpc_coef"]].append(figures(run))
    if unpaired := [task for task, arms in tasks.items() if not all(arms)]:
        print(f"Left out, with runs on one side only: {', '.join(unpaired)}", file=sys.stderr)
    rows = [
        [task, figure, *cells(*seeds, decimals)]
        for task, arms in tasks.items()
        if all(arms)
        for (figure, decimals), *seeds in zip(
            DECIMALS.items(), *map(np.transpose, arms), strict=True
        )
    ]
    header = ["Task", "Figure", "With AC-CPC", "Without", "Difference of means"]
    caption = "A score is the percentage of wins, or else the return."
    return Table("Each seed", caption, header, rows, text_columns=2)


if __name__ == "__main__":
    (name,) = sys.argv[1:] or ["cpc"]
    print(markdown([Section(name, [table(read_stored(name))])]))
