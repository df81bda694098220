"""Runs a sweep job by job, and stores each run in a form small enough to commit.

python benchmarks/stored_sweep.py NAME PATTERN
python benchmarks/stored_sweep.py NAME

NAME is a file in benchmarks/sweeps. The first trains the jobs whose titles match PATTERN, such as
"mact on 3m, seed *", unless they are stored with today's config. The second has `compare` summarise
what is stored, and adds each method's cost.
"""

import csv
import json
import shutil
import sys
import tempfile
from collections import defaultdict
from fnmatch import fnmatch
from pathlib import Path
from statistics import median

from training_runs import RESULTS, measure_command

from mact.cli import main
from mact.sweeps.job import Job
from mact.sweeps.plan import read_plan

CURVES = ("battle_won_mean", "return_mean", "obs_error_5", "obs_error_5_repeat", "return_gap")


def place(job: Job, store: Path) -> Path:
    method, task, seed = (cell.replace(" ", "_").replace(":", "_") for cell in job.cells)
    return store / "runs" / method / task / seed


def is_stored(job: Job, store: Path) -> bool:
    path = place(job, store) / "config.json"
    return path.exists() and Job(json.loads(path.read_text()), [], "").key == job.key


def train(job: Job, store: Path) -> None:
    cost, run = measure_command("sweep", "--saved-job", job.save(Path(tempfile.gettempdir())))
    metrics = {
        name: curve | {"values": [round(value, 4) for value in curve["values"]]}
        for name, curve in run["metrics"].items()
        if name in [f"test_{kept}" for kept in CURVES]
    }
    entry = {key: run["run"][key] for key in ("status", "start_time")}
    files = {"config": run["config"], "metrics": metrics, "cost": cost}
    files["run"] = entry | {"meta": {"token": run["run"]["meta"]["token"]}}
    place(job, store).mkdir(parents=True, exist_ok=True)
    for name, content in files.items():
        text = json.dumps(content, separators=(",", ":"))
        (place(job, store) / f"{name}.json").write_text(text + "\n")


def report(jobs: list[Job], store: Path) -> None:
    stored = [job for job in jobs if is_stored(job, store)]
    print(f"{len(stored)} of {len(jobs)} jobs are stored.")
    with tempfile.TemporaryDirectory() as out:
        main(["compare", *(str(place(job, store)) for job in stored), "--out", out])
        for path in (*Path(out).glob("summary.[cm]*"), *Path(out).glob("curves/*_all_steps.png")):
            shutil.copy(path, store)

    costs = defaultdict(list)
    for job in stored:
        costs[*job.cells[:2]].append(json.loads((place(job, store) / "cost.json").read_text()))
    with (store / "cost.csv").open("w", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["algorithm", "map", "median_cpu_minutes", "peak_memory_gb", "machines"])
        for names, runs in costs.items():
            minutes = round(median(run["cpu_minutes"] for run in runs), 1)
            machines = "; ".join(sorted({run["machine"] for run in runs}))
            table.writerow([*names, minutes, max(run["peak_memory_gb"] for run in runs), machines])


if __name__ == "__main__":
    name, *patterns = sys.argv[1:]
    jobs = read_plan(str(Path(__file__).parent / "sweeps" / f"{name}.yaml"), []).jobs
    for job in jobs:
        if any(fnmatch(job.title, each) for each in patterns) and not is_stored(
            job, RESULTS / name
        ):
            train(job, RESULTS / name)
    if not patterns:
        report(jobs, RESULTS / name)
