"""What a GPU gains on each world model's rounds, and how much of that is due to CUDA graphs.

python -m benchmarks.speed.gpu [CONFIG:MAP[:KEY=VALUE] ...]

Each case is timed on one CPU thread, on the GPU with plain calls, and on the GPU as it ships. A
published size is too slow for the first. A long phase is timed in part, and scaled up.
"""

import sys
from statistics import median
from time import perf_counter

import torch

from mact.cli.allocator import keep_freed_memory
from mact.learners.model_based.rounds import run_round
from mact.utils.cuda_graphs import PLAIN_CALLS

from ..in_process import fill_replay, start_training
from ..training_runs import RESULTS, add_to_saved, describe_machine

CASES = ("mact:3m", "mact:MMM2", "mact_paper:3m", "mamba:3m", "matwm:3m")
MOST_UPDATES = {"tokenizer": 10, "world_model": 6, "policy": 1}  # in one timing
REPEATS = 3
RESULT = RESULTS / "gpu.json"


def measure(alg: str, map_name: str, way: str, *words: str) -> dict[str, float]:
    """Seconds for each phase of a round, and milliseconds for a real step."""
    device = "cpu" if way == "cpu" else "cuda"
    training = start_training(alg, f"env_args.map_name={map_name}", *words, device=device)
    learner = training.learner
    if way == "plain":
        learner.graphs = None
    torch.cuda.reset_peak_memory_stats()
    figures = {"step_ms": 1000 * fill_replay(training, 300, perf_counter), "round": 0.0}
    for phase in learner.phases():
        run_round([phase._replace(n_updates=1 if way == "cpu" else PLAIN_CALLS + 1)], 0)
        part = phase._replace(n_updates=min(phase.n_updates, MOST_UPDATES[phase.name]))
        timed = median(run_round([part], 0)[f"{phase.name}_seconds"] for _ in range(REPEATS))
        figures[phase.name] = timed * phase.n_updates / part.n_updates
        figures["round"] += figures[phase.name]
    if device == "cuda":
        figures["peak_gb"] = torch.cuda.max_memory_allocated() / 1e9
    training.close()
    return {name: float(f"{value:.3g}") for name, value in figures.items()}


if __name__ == "__main__":
    torch.set_num_threads(1)
    keep_freed_memory()
    machine = describe_machine() | {"gpu": torch.cuda.get_device_name()}
    for case in sys.argv[1:] or CASES:
        alg, map_name, *words = case.split(":")
        ways = ["cpu"] * (alg == "mact" or alg.endswith("_small")) + ["plain", "graphs"]
        by_way = {way: measure(alg, map_name, way, *words) for way in ways}
        print(case, by_way, flush=True)
        add_to_saved(machine | {case: by_way}, RESULT)
