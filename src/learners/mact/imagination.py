"""Rolls the actor out in the world model."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...modules.agents.mact_actor import MACTActor, stack_frames
from ...modules.world_models.interface import Tokenizer, WorldModel
from ...utils.randomness import sample_index
from .replay import Starts


class Rollouts(NamedTuple):
    frames: Tensor  # (B, T + 1, N, S, O): what the actor saw, and what it would see next
    avail_actions: Tensor  # (B, T, N, A) bool
    actions: Tensor  # (B, T, N)
    log_probs: Tensor  # (B, T, N)
    rewards: Tensor  # (B, T)
    continuations: Tensor  # (B, T)


@torch.no_grad()
def imagine(
    world_model: WorldModel,
    tokenizer: Tokenizer,
    actor: MACTActor,
    starts: Starts,
    horizon: int,
    generator: torch.Generator,
    autocast: AbstractContextManager[Any],
) -> Rollouts:
    """Only the world model runs under `autocast`: PPO's ratios need the actor in full precision."""
    n_rollouts, n_stacked = starts.frames.shape[:2]
    history = tokenizer.encode(starts.frames)
    frames = list(tokenizer.decode(history).unbind(1))
    tokens, avail_actions = history[:, -1], starts.avail_actions
    with autocast:
        memory = world_model.start(n_rollouts)

    steps = []
    for _ in range(horizon):
        log_probs = actor(torch.stack(frames[-n_stacked:], dim=2), avail_actions)
        actions = sample_index(log_probs.exp(), generator)
        with autocast:
            outcome = world_model.step(memory, tokens, actions[..., 0], generator)
        chosen = (actions[..., 0], log_probs.gather(-1, actions)[..., 0])
        steps.append((avail_actions, *chosen, outcome.reward, outcome.continuation))
        tokens, avail_actions = outcome.tokens, outcome.avail_actions
        frames.append(tokenizer.decode(tokens))
    return Rollouts(
        stack_frames(torch.stack(frames, dim=1), n_stacked),
        *(torch.stack(series, dim=1) for series in zip(*steps, strict=True)),
    )
