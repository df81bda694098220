"""Prints the steps and CPU time that each stored run took to catch up with MACT's final win rate.

python benchmarks/catch_up.py

It reads what stored_sweep.py has stored of the sweep catch_up, and MACT's runs of table1.
"""

import math
from datetime import datetime
from statistics import median

from curves import WINS, steps_to_reach
from stored_sweep import place, read_jobs, read_stored

from mact.sweeps.job import Job

MARGIN = 0.05  # about twice the standard error of a 100-episode test at 95% wins


def cpu_minutes_at(job: Job, step: float) -> float:
    """The run's CPU time, shared out by the clock."""
    curve = read_stored(job, "metrics")[WINS]
    start = datetime.fromisoformat(read_stored(job, "run")["start_time"])
    clock = [datetime.fromisoformat(time) - start for time in curve["timestamps"]]
    share = clock[curve["steps"].index(step)] / clock[-1]
    return float(share * read_stored(job, "cost")["cpu_minutes"])


def describe(job: Job, goal: float) -> list[str]:
    cost = read_stored(job, "cost")
    step = steps_to_reach(goal, read_stored(job, "metrics")[WINS])
    if math.isfinite(step):
        needs = [f"{round(step, -2):,}", f"{cpu_minutes_at(job, step):.1f}"]
    else:
        needs = [f"over {job.config['t_max']:,}", f"over {cost['cpu_minutes']:.1f}"]
    return [f"`{job.config['name']}`", str(job.config["seed"]), *needs, cost["machine"]]


def stored_on(task: str, jobs: list[Job]) -> list[Job]:
    return [job for job in jobs if job.cells[1] == task and place(job).exists()]


if __name__ == "__main__":
    baselines = read_jobs("catch_up")
    mact = [job for job in read_jobs("table1") if job.config["name"] == "mact"]
    print("| Map | Goal | Method | Seed | Steps | CPU-minutes | Machine |\n" + "|---" * 7 + "|")
    for task in dict.fromkeys(job.cells[1] for job in baselines):
        finals = [read_stored(job, "metrics")[WINS]["values"][-1] for job in stored_on(task, mact)]
        goal = median(finals) - MARGIN
        for job in stored_on(task, mact + baselines):
            print(f"| {task} | {goal:.0%} | {' | '.join(describe(job, goal))} |")
