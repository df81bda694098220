"""What 50,000 steps of each `*_small` config will cost, estimated from its first rounds.

python -m benchmarks.speed.small_sizes [CONFIG ...]

It times the warm-up's episodes, the rounds of 100 steps or more and one test, and scales each up.
The team is untrained, and a trained one's tests may be longer. Checkpoints are left out.
"""

import json
import logging
import sys
import time
from collections.abc import Callable
from math import ceil
from types import SimpleNamespace

import torch

from mact.cli.allocator import keep_freed_memory
from mact.config import build_config
from mact.learners.model_based.rounds import run_round
from mact.run import Training
from mact.utils.logging import Logger

from ..training_runs import RESULTS, describe_machine, save

CONFIGS = ("mact_paper_small", "marie_small", "mamba_small", "matwm_small")
MAPS = ("3m", "2s3z", "8m")
TIMED_STEPS = 100
RESULT = RESULTS / "small_sizes.json"


def cpu_minutes(job: Callable[[], object]) -> float:
    began = time.process_time()
    job()
    return (time.process_time() - began) / 60


def estimate(alg: str, map_name: str) -> dict[str, float]:
    words = ["seed=1", "use_cuda=False", f"env_args.map_name={map_name}"]
    args = SimpleNamespace(**build_config(alg, "sc2sim", words).config, device="cpu")
    training = Training(args, Logger(logging.getLogger()))
    learner, runner = training.learner, training.runner
    learner.replay.add(runner.run())  # the simulator is compiled on first use

    def warm_up() -> None:
        while runner.t_env < args.warmup_steps:
            learner.replay.add(runner.run())

    first_steps = runner.t_env
    minutes = {"acting": cpu_minutes(warm_up) * args.t_max / (runner.t_env - first_steps)}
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
    results = json.loads(RESULT.read_text()) if RESULT.exists() else {}
    for alg in sys.argv[1:] or CONFIGS:
        results[alg] = {map_name: estimate(alg, map_name) for map_name in MAPS}
        print(alg, results[alg], flush=True)
    save(results | describe_machine(), RESULT)
