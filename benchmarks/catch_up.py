"""Prints the steps and CPU time that each stored run took to catch up with MACT's final win rate.

python benchmarks/catch_up.py

It reads what stored_sweep.py has stored of the sweep catch_up, and MACT's runs of table1.
"""

import math
from statistics import median

import numpy as np
from curves import WINS, steps_to_reach
from stored_sweep import place, read_jobs, read_stored

from mact.analysis.runs import load_runs
from mact.sweeps.job import Job

MARGIN = 0.05  # about twice the standard error of a 100-episode test at 95% wins


def describe(job: Job, goal: float) -> list[str]:
    cost = read_stored(job, "cost")
    (run,), _ = load_runs([place(job)], WINS, None)
    step = steps_to_reach(goal, {"steps": run.steps.tolist(), "values": run.values.tolist()})
    if math.isfinite(step):
        share = np.interp(step, run.steps, run.seconds) / run.seconds[-1]  # CPU time, by the clock
        needs = [f"{round(step, -2):,.0f}", f"{share * cost['cpu_minutes']:.1f}"]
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
