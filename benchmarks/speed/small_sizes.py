"""What 50,000 steps of each `*_small` config will cost, estimated from its first rounds.

python -m benchmarks.speed.small_sizes [CONFIG ...]

It times the warm-up's episodes, the rounds of 100 steps or more and one test, and scales each up.
The team is untrained, and a trained one's tests may be longer. Checkpoints are left out.
"""

import sys
import time
from collections.abc import Callable
from math import ceil

import torch

from mact.cli.allocator import keep_freed_memory
from mact.learners.model_based.rounds import run_round

from ..in_process import fill_replay, start_training
from ..training_runs import RESULTS, add_to_saved, describe_machine

CONFIGS = ("mact_paper_small", "marie_small", "mamba_small", "matwm_small")
MAPS = ("3m", "2s3z", "8m")
TIMED_STEPS = 100
RESULT = RESULTS / "small_sizes.json"


def cpu_minutes(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return (time.process_time() - began) / 60


def estimate(alg: str, map_name: str) -> dict[str, float]:
    training = start_training(alg, f"env_args.map_name={map_name}")
    args, learner, runner = training.args, training.learner, training.runner
    step_seconds = fill_replay(training, args.warmup_steps, time.process_time)
    minutes = {"acting": step_seconds * args.t_max / 60}
    n_rounds = (args.t_max - args.warmup_steps) / args.train_interval
    n_timed = ceil(TIMED_STEPS / args.train_interval)
    for phase in learner.phases():
        phase.update()  # which allocates the optimisers' moments
        timed = cpu_minutes(lambda phase=phase: run_round(n_timed * [phase], runner.t_env))
        minutes[phase.name] = timed * n_rounds / n_timed
    minutes["tests"] = cpu_minutes(training.test) * (args.t_max / args.test_interval + 1)
    training.close()
    return {name: round(m, 1) for name, m in (minutes | {"total": sum(minutes.values())}).items()}


if __name__ == "__main__":
    torch.set_num_threads(1)
    keep_freed_memory()
    for alg in sys.argv[1:] or CONFIGS:
        minutes = {map_name: estimate(alg, map_name) for map_name in MAPS}
        print(alg, minutes, flush=True)
        add_to_saved({alg: minutes} | describe_machine(), RESULT)
