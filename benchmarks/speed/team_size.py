"""How the time and memory of both recipes grow from 3 to 8 to 27 agents.

python -m benchmarks.speed.team_size

Each recipe has one batch size and horizon on every map. InfoNCE and the Perceiver are also run
alone, forward and backward, on inputs of the shapes that an update gives them.
"""

import resource
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from statistics import median
from unittest.mock import patch

import torch
from torch import Tensor

from mact.learners.model_based.imagination import imagine
from mact.modules.world_models import cpc
from mact.utils.precision import flushed_denormals

from ..in_process import start_training
from ..training_runs import RESULTS, describe_machine, save

MAPS = ("3m", "8m", "27m_vs_30m")
RECIPES = {"mact": "", "mact_paper": "world_model_batch_size=6 n_rollouts=6 horizon=8"}
REPEATS = 3


def seconds(job: Callable[[], object]) -> float:
    times = []
    for _ in range(REPEATS):
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return round(median(times), 4)


def cost_alone(forward: Callable[[], Tensor]) -> dict[str, float]:
    kept = {}

    def keep(tensor: Tensor) -> Tensor:
        kept[tensor.untyped_storage().data_ptr()] = tensor.untyped_storage().nbytes()
        return tensor

    with torch.autograd.graph.saved_tensors_hooks(keep, lambda tensor: tensor):
        forward()
    megabytes = round(sum(kept.values()) / 1e6, 1)
    return {"seconds": seconds(lambda: forward().sum().backward()), "kept_mb": megabytes}


@flushed_denormals()
def measure(recipe: str, map_name: str) -> dict[str, object]:
    torch.set_num_threads(1)
    words = f"precision=float32 batch_size_run=4 env_args.map_name={map_name} {RECIPES[recipe]}"
    training = start_training(recipe, *words.split())
    args, learner, mac = training.args, training.learner, training.mac
    model = learner.world_model
    learner.replay.add(training.runner.run())
    learner.update_tokenizer()

    past = learner.replay.sample(args.n_rollouts, 4, 4, generator := torch.Generator())
    rollout = (learner.imagination, mac.agent, past, generator)
    figures: dict[str, object] = {
        "update_seconds": seconds(learner.update_world_model),
        "imagination_seconds": seconds(lambda: imagine(*rollout)),
        "peak_memory_gb": round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9, 2),
    }
    with (
        patch.object(cpc, "info_nce", wraps=cpc.info_nce) as contrast,
        patch.object(model.perceiver, "forward", wraps=model.perceiver.forward) as perceive,
        torch.no_grad(),
    ):
        batch = learner.replay.sample(
            args.world_model_batch_size, 0, model.segment_length, generator
        )
        model.losses(batch, generator)
    (queries, keys, *rest), (slots,) = contrast.call_args.args, perceive.call_args.args
    queries, keys, slots = (part.requires_grad_() for part in (queries, keys, slots))
    return figures | {
        "info_nce": cost_alone(lambda: cpc.info_nce(queries, keys, *rest)[0]),
        "perceiver": cost_alone(lambda: model.perceiver(slots)),
    }


if __name__ == "__main__":
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        results = {
            f"{recipe} {name}": pool.submit(measure, recipe, name).result()
            for recipe in RECIPES
            for name in MAPS
        }
    save(results | describe_machine(), RESULTS / "team_size.json")
