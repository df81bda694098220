"""MAMBA's model losses and speed, beside those of its authors' code, at the published size on 3m.

python -m benchmarks.fidelity.mamba_match MAMBA_CHECKOUT

For the losses, both sides have the same weights, a batch from the authors' replay, the same dropout
masks and the same uniform numbers behind each latent. For the times, each side runs unaltered, in
turns, in float32 on one thread.
"""

import sys
import time
from collections.abc import Callable
from itertools import cycle
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import torch
from torch import Tensor

from mact.utils.precision import flushed_denormals

from . import mamba_authors as authors

N_BATCHES, TIMED_UPDATES = 3, 5
IMAGINED_SEQUENCES = 10  # a quarter of the published batch
LOSSES = {
    "obs_loss": "reconstruction_loss",
    "avail_loss": "av_action_loss",
    "action_loss": "info_loss",
    "reward_loss": "reward_loss",
    "discount_loss": "pcont_loss",
    "kl_loss": "div",
}


def their_losses(
    learner: Any, batch: dict[str, Tensor], seed: int
) -> tuple[Tensor, dict[str, Tensor]]:
    from agent.optim import loss

    names = ("observation", "action", "av_action", "reward", "done", "fake", "last")
    with (
        # At each step they draw from the prior, which no loss reads, and then from the posterior.
        authors.share_draws(cycle([False, True]), torch.Generator().manual_seed(seed)),
        patch.object(np.random, "randint", return_value=4),  # on which they log each loss
    ):
        total = loss.model_loss(learner.config, learner.model.train(), *map(batch.get, names))
    logged = loss.wandb.log.call_args.args[0]
    return total, {name: logged[f"Model/{theirs}"] for name, theirs in LOSSES.items()}


def compare(ours: Any, theirs: Any, seed: int) -> dict[str, Any]:
    """On their present weights, and a new batch."""
    model = ours.mac.world_model
    pairs = authors.share_weights(model, theirs.model, authors.MODEL_MODULES)
    assert len(pairs) == len(list(theirs.model.parameters()))
    model.zero_grad()
    theirs.model.zero_grad()
    batch = authors.sample_batch(theirs, theirs.config.MODEL_BATCH_SIZE)
    torch.manual_seed(seed)  # for dropout
    total, expected = their_losses(theirs, batch, seed)
    torch.manual_seed(seed)
    found = model.train().losses(authors.as_stream(batch), torch.Generator().manual_seed(seed))
    (total + found.total).backward()
    gradients = (authors.relative_difference(mine.grad, other.grad) for mine, other in pairs)
    return {
        "losses": {name: [found.stats[name].item(), expected[name].item()] for name in LOSSES},
        "loss_difference": max(
            abs(found.stats[name] / expected[name] - 1).item() for name in LOSSES
        ),
        "gradient_difference": max(gradients),
    }


def time_in_turns(
    ours: Callable[[], object], theirs: Callable[[], object], count: int
) -> dict[str, Any]:
    seconds: dict[str, list[float]] = {"ours": [], "theirs": []}
    for _ in range(count):
        for side, job in (("ours", flushed_denormals()(ours)), ("theirs", theirs)):
            began = time.process_time()
            job()
            seconds[side].append(round(time.process_time() - began, 3))
    ratio = median(seconds["theirs"]) / median(seconds["ours"])
    return {"cpu_seconds": seconds, "speed_ratio": round(ratio, 2)}


def measure(checkout: Path) -> dict[str, Any]:
    ours, episodes = authors.our_learner(authors.STARTS_PER_SEQUENCE * IMAGINED_SEQUENCES)
    theirs = authors.their_learner(checkout, episodes)

    def their_model_update() -> None:
        theirs.train_model(theirs.replay_buffer.sample(theirs.config.MODEL_BATCH_SIZE))

    def their_policy_update() -> None:
        theirs.train_agent(theirs.replay_buffer.sample(IMAGINED_SEQUENCES))

    model = time_in_turns(ours.update_world_model, their_model_update, TIMED_UPDATES)
    policy = time_in_turns(ours.update_policy, their_policy_update, 2)
    # Only now, so that the losses are compared on weights that have been trained a little.
    authors.go_over_to_float64(ours, theirs)
    matches = [compare(ours, theirs, seed) for seed in range(N_BATCHES)]
    return {"matches": matches, "model_update": model, "policy_update": policy}


if __name__ == "__main__":
    matches = authors.report(measure, "mamba_match")["matches"]
    differences = (m[name] for m in matches for name in ("loss_difference", "gradient_difference"))
    if not all(each < authors.TOLERANCE for each in differences):
        sys.exit("The losses or their gradients differ.")
