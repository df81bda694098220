"""A world-model update and an imagination batch of `marie`, beside MARIE's own code, on 3m.

python -m benchmarks.speed.marie MARIE_CHECKOUT

Both have width 256, 10 layers, 8 tokens of 256 codes, a Perceiver with two further layers, and the
same random episodes. Each figure comes from a process of its own, with one thread. MARIE needs
einops, einx and tqdm. bfloat16 is timed only on a processor that has it natively. Elsewhere it
is emulated, and runs once for its peak memory.
"""

import os
import resource
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from unittest.mock import MagicMock

import numpy as np
import torch

from mact.components.episode_buffer import EpisodeBatch
from mact.learners.model_based.imagination import imagine
from mact.run import Training
from mact.utils.precision import flushed_denormals, has_native_bfloat16

from ..in_process import start_training
from ..training_runs import RESULTS, describe_machine, save

ROLLOUTS = 600
REPEATS = {"update": 5, "imagination": 1}  # one batch of rollouts takes minutes
Jobs = dict[str, Callable[[], object]]


def random_play(precision: str) -> tuple[Training, EpisodeBatch]:
    words = ["batch_size_run=40", "perceiver_layers=3", f"precision={precision}"]
    training = start_training("marie", *words)
    return training, training.runner.run()


def ours(precision: str) -> Jobs:
    training, episodes = random_play(precision)
    learner, mac, generator = training.learner, training.mac, torch.Generator()
    learner.replay.add(episodes)
    learner.update_tokenizer()

    def roll_out() -> object:
        past = learner.replay.sample(ROLLOUTS, 4, 4, generator)
        return imagine(learner.imagination, mac.agent, past, generator)

    jobs = {"update": learner.update_world_model, "imagination": roll_out}
    return {name: flushed_denormals()(job) for name, job in jobs.items()}


def theirs(checkout: str) -> Jobs:
    sys.path.insert(0, checkout)
    sys.modules.update(dict.fromkeys(("wandb", "ipdb", "gym", "torchvision"), MagicMock()))
    from agent.optim.loss import trans_actor_rollout
    from configs.dreamer.DreamerLearnerConfig import DreamerLearnerConfig
    from environments import Env

    config = DreamerLearnerConfig()
    vars(config).update(
        DEVICE="cpu", ENV_TYPE=Env.STARCRAFT, NUM_AGENTS=3, CONTINUOUS_ACTION=False, CAPACITY=5000,
        nums_obs_token=8, OBS_VOCAB_SIZE=256, tokenizer_type="vq", N_SAMPLES=10**9,
        use_ce_for_r=True, use_ce_for_end=False, use_ce_for_av_action=False,
    )  # fmt: skip
    learner, (_, episodes) = config.create_learner(), random_play("float32")
    for index, slots in enumerate(episodes["filled"].sum((1, 2)).tolist()):
        episode = episodes[index, : slots - 1]
        each = {
            name: episode[name][0, :, None].expand(-1, 3, 1) for name in ("reward", "terminated")
        }
        fields = {
            "observation": episode["obs"][0],
            "action": episode["actions_onehot"][0],
            "avail_action": episode["avail_actions"][0],
            "reward": each["reward"],
            "fake": 0 * each["reward"],
            **dict.fromkeys(("done", "last"), each["terminated"]),
        }
        learner.step({name: np.array(field, np.float32) for name, field in fields.items()})

    def update() -> object:
        memory = learner.mamba_replay_buffer
        batch = memory.sample_batch(bs=30, sl=15, mode="model")
        return learner.train_model(batch, memory.generate_attn_mask(batch["done"], 10))

    def roll_out() -> object:
        past = learner.replay_buffer.sample_batch(ROLLOUTS, 5, False, valid_sample=False)
        seen = [past[name] for name in ("observation", "av_action", "filled")]
        parts = (learner.tokenizer, learner.model, learner.actor, learner.critic)
        options = {"env_type": Env.STARCRAFT, "use_stack": True, "stack_obs_num": 5}
        return trans_actor_rollout(*seen, *parts, config, **options)

    return {"update": update, "imagination": roll_out}


def measure(build: Callable[[str], Jobs], argument: str, job: str) -> dict[str, object]:
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        run, seconds = build(argument)[job], []
        timed = argument != "bfloat16" or has_native_bfloat16("cpu")
        for _ in range(REPEATS[job] if timed else 1):
            began = time.process_time()
            run()
            seconds.append(round(time.process_time() - began, 2))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return {"cpu_seconds": seconds if timed else None, "peak_memory_gb": round(peak / 1e9, 2)}


if __name__ == "__main__":
    sides = {"marie": (theirs, str(Path(sys.argv[1]).resolve()))}
    sides |= {precision: (ours, precision) for precision in ("float32", "bfloat16")}
    results = {}
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for job in REPEATS:
            found = {
                name: pool.submit(measure, *side, job).result() for name, side in sides.items()
            }
            for figures in filter(lambda figures: figures["cpu_seconds"], found.values()):
                ratio = median(found["marie"]["cpu_seconds"]) / median(figures["cpu_seconds"])
                figures["speed_ratio"] = round(ratio, 2)
            print(job, found, flush=True)
            results[job] = found
    save(results | describe_machine(), RESULTS / "marie_speed.json")
