"""What logged episodes are worth: alone, and as a start for real steps.

python -m benchmarks.learning.logs REAL_3M_FILE PATTERN

Trains the runs whose titles match PATTERN, such as "* on 3m, seed 11", and stores their curves for
logs_report.py. All 21 take about 120 CPU-minutes. The file is ODIS's "medium" set for 3m. Routing's
logs are 5,000 random steps, other ones for each seed.
"""

import sys
import tempfile
import time
from fnmatch import fnmatch
from importlib import import_module
from itertools import product
from pathlib import Path
from typing import Any

import mact
from mact.cli.allocator import keep_freed_memory

from ..training_runs import RESULTS, describe_machine, lock, read_saved, save
from .own_task import EXAMPLES

STORED = RESULTS / "logs" / "runs.json"
SEEDS = (11, 12, 13)
FROM_LOGS, NO_CPC, CLONE, NO_LOGS = "mact", "mact without AC-CPC", "bc", "mact without logs"
METHODS = {"3m": (FROM_LOGS, NO_CPC, CLONE, NO_LOGS), "routing": (FROM_LOGS, CLONE, NO_LOGS)}
REAL_STEPS = {"3m": 8_000, "routing": 5_000}
ROUTING_EPISODES = 125  # of 40 steps
KEPT = ("*test_battle_won_mean", "*test_return_mean", "held_out_*_error_[15]*", "held_out_return_*")


def title(method: str, task: str, seed: int) -> str:
    return f"{method} on {task}, seed {seed}"


def train(method: str, task: str, seed: int, real_3m: Path, folder: Path) -> dict[str, Any]:
    """`FROM_LOGS` is measured after its offline rounds, and then goes on with real steps."""
    config = "bc" if method == CLONE else "mact"
    settings: dict[str, Any] = {"seed": seed, "local_results_path": folder, "test_interval": 500}
    if task == "3m":
        env, logs = "sc2sim", real_3m
        settings |= {"env_args": {"map_name": "3m"}, "test_nepisode": 200, "test_batch_size": 100}
    else:
        example = import_module("learn_from_logs")
        env, logs = example.Routing, folder / "routing.h5"
        example.log_random_play(logs, ROUTING_EPISODES, seed)
        settings |= {"test_nepisode": 100, "test_batch_size": 100}
        settings |= {"gamma": 0.9} if config == "mact" else {}
    settings |= {"t_max": REAL_STEPS[task]} if method == NO_LOGS else {"data": logs, "t_max": 0}
    if method == NO_CPC:  # only its forecasts are reported, and a second model has no part in them
        settings |= {"cpc_coef": 0, "disagreement_coef": 0}

    started = time.process_time()
    run = mact.train(config, env, **settings)
    result: dict[str, Any] = {"cpu_minutes": round((time.process_time() - started) / 60, 1)}
    if task == "3m" and method == CLONE:  # its greedy play repeats one battle, won or lost
        sampled = run.record(folder / "sampled.h5", episodes=200, greedy=False)
        result["wins_when_sampling"] = sampled["battle_won_mean"]
    if task == "routing" and method != NO_LOGS:
        team = run.team()
        result["on_the_examples_jobs"] = round(example.mean_return(team.act, team.reset), 1)
    if method == FROM_LOGS:
        run.resume(t_max=REAL_STEPS[task])
    for name, (steps, values) in sorted(run.metrics.items()):
        if any(fnmatch(name, pattern) for pattern in KEPT):
            result[name] = [steps, [round(value, 4) for value in values]]
    return describe_machine() | result


def main(real_3m: Path, pattern: str) -> None:
    sys.path.insert(0, str(EXAMPLES))
    keep_freed_memory()
    for seed, task in product(SEEDS, METHODS):
        for method in METHODS[task]:
            if not fnmatch(name := title(method, task, seed), pattern):
                continue
            with tempfile.TemporaryDirectory() as folder:
                result = train(method, task, seed, real_3m, Path(folder))
            with lock("logs"):
                save(dict(sorted((read_saved(STORED) | {name: result}).items())), STORED)


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
