"""The steps and CPU time that the baselines take to catch up with MACT's final win rate.

python -m benchmarks.learning.catch_up PATTERN
python -m benchmarks.learning.catch_up

The first trains and stores jobs of the sweep catch_up, as stored_sweep.py does, but stops each once
it has caught up. The second prints what is stored, beside MACT's runs of table1.
"""

import math
import sys
from functools import partial
from statistics import median
from typing import Any

import numpy as np

from mact.analysis.statistics import steps_to_reach
from mact.experiment.folders import task_name
from mact.experiment.records import WIN_RATE, Record

from .stored_sweep import left_to_train, read_stored, stored_seeds, train

MARGIN = 0.05  # about twice the standard error of a 100-episode test at 95% wins


def mact_beside(config: dict[str, Any]) -> list[Record]:
    """MACT's runs on the same map, under the same rules."""
    battle = task_name(config), config["simulator_version"]
    runs = [run for run in read_stored("table1") if run.config["name"] == "mact"]
    runs = [r for r in runs if (task_name(r.config), r.config["simulator_version"]) == battle]
    if not runs:
        sys.exit("table1 has no run of mact on {} under rules version {}.".format(*battle))
    return runs


def goal_of(mact: list[Record]) -> float:
    return median(run.metrics[WIN_RATE]["values"][-1] for run in mact) - MARGIN


def has_reached(goal: float, metrics: dict[str, Any]) -> bool:
    wins = metrics.get(WIN_RATE, {"steps": [], "values": []})
    return math.isfinite(steps_to_reach(goal, wins["steps"], wins["values"]))


def describe(run: Record, goal: float) -> list[str]:
    cost, wins = run.entry["cost"], run.curve(WIN_RATE)
    step = steps_to_reach(goal, wins.steps, wins.values)
    if math.isfinite(step):
        share = np.interp(step, wins.steps, wins.seconds) / (60 * cost["wall_minutes"])
        needs = [f"{round(step, -2):,.0f}", f"{share * cost['cpu_minutes']:.1f}"]
    else:
        needs = [f"over {run.config['t_max']:,}", f"over {cost['cpu_minutes']:.1f}"]
    return [f"`{run.config['name']}`", str(run.config["seed"]), *needs, cost["machine"]]


def report() -> None:
    print("| Map | Goal | Method | Seed | Steps | CPU-minutes | Machine |\n" + "|---" * 7 + "|")
    baselines: dict[str, list[Record]] = {}
    for (env, task, _), runs in stored_seeds("catch_up").items():
        baselines.setdefault(f"{task} ({env})", []).extend(runs)
    for battle, runs in baselines.items():
        goal = goal_of(mact := mact_beside(runs[0].config))
        for run in mact + runs:
            print(f"| {battle} | {goal:.0%} | {' | '.join(describe(run, goal))} |")


if __name__ == "__main__":
    for pattern in sys.argv[1:]:
        for job in left_to_train("catch_up", pattern):
            goal = goal_of(mact_beside(job.config))
            train("catch_up", job, until=partial(has_reached, goal))
    if not sys.argv[1:]:
        report()
