"""Runs a sweep job by job, and keeps its curves in one file, results/NAME/curves.jsonl.

python -m benchmarks.learning.stored_sweep NAME PATTERN
python -m benchmarks.learning.stored_sweep NAME

NAME is a file in sweeps/, one of the VARIANTS of those, or a sweep that ships with `mact sweep`.
The first trains the jobs whose titles match PATTERN, such as "mact* on 3m, seed *", unless some
sweep has stored a run with their config. A new run replaces the one that has its title. The second
reads only the stored file, and writes beside it `compare`'s tables and figures, each seed's scores,
and what the runs cost.

A job that is stopped or killed goes on when it is next asked for, from results/unfinished/. Its
cost is that of all its sittings, with any work that a kill made it repeat. Delete that folder after
changing how a method learns, since a job is known by its config alone.

Where episodes are costly, a sweep may test on ten or fewer. The closing test is then played again
with 100, which takes its place in the curve and is not counted in the run's cost.
"""

import re
import shutil
import sys
import tempfile
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator
from fnmatch import fnmatch
from pathlib import Path
from statistics import fmean, median
from urllib.parse import unquote

from mact import load
from mact.analysis.documents import Section, Table, markdown
from mact.analysis.packs import PACK_NAME, packed, read_pack, write_pack
from mact.cli import main
from mact.experiment.folders import task_name
from mact.experiment.records import WIN_RATE, Record
from mact.sweeps.job import Job
from mact.sweeps.plan import read_plan
from tests.measured_runs import Condition, measure_in, newest_run

from ..training_runs import RESULTS, describe_machine, lock

UNFINISHED = RESULTS.resolve() / "unfinished"
KEPT = ("battle_won_mean", "return_mean", "obs_error_5", "obs_error_5_repeat", "return_gap")
FEW_EPISODES, FULL_TEST = 10, 100
VARIANTS = {"outside_longer": ("outside", "t_max=500000", "test_interval=100000")}
Cell = tuple[str, str, str]  # the environment with its rules, the task and the method


def read_jobs(name: str) -> list[Job]:
    sweep, *updates = VARIANTS.get(name, [name])
    ours = Path(__file__).parent / "sweeps" / f"{sweep}.yaml"
    return read_plan(str(ours) if ours.exists() else sweep, updates).jobs


def read_stored(name: str) -> list[Record]:
    path = RESULTS / name / PACK_NAME
    return read_pack(path) if path.exists() else []


def stored_seeds(name: str) -> dict[Cell, list[Record]]:
    """Runs under different versions of the simulator's rules are kept apart."""
    cells = defaultdict(list)
    for run in read_stored(name):
        env, rules = run.config["env"], run.config.get("simulator_version")
        place = f"{env}, rules version {rules}" if rules else env
        cells[place, task_name(run.config), run.entry["method"]].append(run)
    return cells


def store(name: str, job: Job, run: Record) -> None:
    def title(run: Record) -> tuple[str, str, str, int]:
        return run.config["env"], task_name(run.config), run.entry["method"], run.config["seed"]

    run.entry["method"] = job.cells[0]
    with lock(name):
        runs = {title(each): each for each in [*read_stored(name), run]}
        write_pack(RESULTS / name / PACK_NAME, (runs[each] for each in sorted(runs)))


def left_to_train(name: str, pattern: str) -> Iterator[Job]:
    jobs = read_jobs(name)
    if not (matches := [job for job in jobs if fnmatch(job.title, pattern)]):
        sys.exit(f"No job matches {pattern!r}. One is called {jobs[0].title!r}.")
    stored = (run for path in RESULTS.glob(f"*/{PACK_NAME}") for run in read_pack(path))
    by_key = {Job(run.config, [], "").key: run for run in stored}
    for job in matches:
        if job.key in by_key:
            store(name, job, by_key[job.key])
        else:
            yield job


def train(name: str, job: Job, until: Condition | None = None) -> None:
    """Start the job or go on with it, and store its run."""
    folder = UNFINISHED / job.key
    cost, files = measure_in(folder, "sweep", "--saved-job", job.save(folder), until=until)
    is_thin = job.config["test_nepisode"] <= FEW_EPISODES
    closing = load(newest_run(folder)).evaluate(FULL_TEST) if is_thin else {}
    run = Record(Path(), files["config"], files["run"], files["metrics"])
    run = packed(run, [metric for kept in KEPT if (metric := f"test_{kept}") in run.metrics])
    for metric, curve in run.metrics.items():
        curve["values"][-1] = closing.get(metric.removeprefix("test_"), curve["values"][-1])
        curve["values"] = [round(value, 4) for value in curve["values"]]
    run.entry["cost"] = cost | describe_machine()
    store(name, job, run)
    shutil.rmtree(folder)


def below_best_stretch(values: list[float]) -> float:
    """How far the last test lies below the best mean of three in a row, if at all."""
    best = max(fmean(values[start : start + 3]) for start in range(max(1, len(values) - 2)))
    return max(0, best - values[-1])


def scores(cells: dict[Cell, list[Record]]) -> Table:
    rows = []
    for cell, runs in cells.items():
        budget = min(run.config["t_max"] for run in runs)  # a seed may have run longer
        curves = [run.metrics[run.score_name] for run in runs]
        tests = [curve["values"][: bisect(curve["steps"], budget) + 1] for curve in curves]
        shown = ("{:.0%}" if runs[0].score_name == WIN_RATE else "{:.2f}").format
        steps, finals = f"{budget:,}", [values[-1] for values in tests]
        overall = fmean(map(fmean, tests))
        fall = max(map(below_best_stretch, tests))
        figures = [", ".join(map(shown, finals)), *map(shown, (median(finals), overall, fall))]
        rows.append([*cell, steps, *figures])
    header = ["Environment", "Task", "Method", "Steps", "Each seed", "Median", "Mean of all tests"]
    caption = (
        "The win rate or else the return, at the test that closes the budget. The fall is the "
        "most by which a seed ends below its best mean of three tests in a row."
    )
    return Table("Scores", caption, [*header, "Fall"], rows, text_columns=3)


def costs(cells: dict[Cell, list[Record]]) -> Table:
    rows = []
    for cell, runs in cells.items():
        measured = [run.entry["cost"] for run in runs if "cpu_minutes" in run.entry["cost"]]
        for machine in sorted({cost["machine"] for cost in measured}):
            on_it = [cost for cost in measured if cost["machine"] == machine]
            minutes = median(cost["cpu_minutes"] for cost in on_it)
            memory = max(cost["peak_memory_gb"] for cost in on_it)
            rows.append([*cell, machine, str(len(on_it)), f"{minutes:.1f}", f"{memory:.2f}"])
    header = ["Environment", "Task", "Method", "Machine", "Seeds", "CPU-minutes", "Peak GB"]
    caption = (
        "The median run, tests included. Compare rows only within a machine. Memory is the main "
        "process's peak, or an upper bound on it."
    )
    return Table("Cost", caption, header, rows, text_columns=4)


def report(name: str) -> None:
    folder, cells = RESULTS / name, stored_seeds(name)
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch)
        if status := main(["compare", str(folder / PACK_NAME), "--out", scratch]):
            sys.exit(status)
        # Its remarks name files by their paths on this machine.
        compared = (out / "summary.md").read_text("utf-8").partition("## Remarks")[0]
        for old in folder.glob("*_steps*.png"):
            old.unlink()
        for figure in re.findall(r"\]\(curves/(.+)\)", compared):
            shutil.copy(out / "curves" / unquote(figure), folder)
    compared = compared.replace("](curves/", "](")
    ours = Section("Run by run", [table for table in (scores(cells), costs(cells)) if table.rows])
    (folder / "summary.md").write_text(f"{compared}\n{markdown([ours])}", "utf-8")


if __name__ == "__main__":
    name, *patterns = sys.argv[1:]
    for pattern in patterns:
        for job in left_to_train(name, pattern):
            train(name, job)
    if not patterns:
        report(name)
