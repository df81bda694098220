"""Rolls the actor out in the world model."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...modules.agents.mact_actor import MACTActor, stack_frames
from ...modules.world_models.interface import Segments, Tokenizer, WorldModel
from ...utils.randomness import sample_index


class Rollouts(NamedTuple):
    frames: Tensor  # (B, T + 1, N, S, O): what the actor saw, and what it would see next
    avail_actions: Tensor  # (B, T, N, A) bool
    actions: Tensor  # (B, T, N)
    log_probs: Tensor  # (B, T, N)
    rewards: Tensor  # (B, T)
    continuations: Tensor  # (B, T)
    latents: Tensor | None  # (B, T + 1, N, 2, D), if the actor reads them

    def select(self, rows: Tensor) -> "Rollouts":
        fields: list[Any] = [None if field is None else field[rows] for field in self]
        return Rollouts(*fields)

    def latents_at(self, steps: int | slice) -> Tensor | None:
        return None if self.latents is None else self.latents[:, steps]


@torch.no_grad()
def imagine(
    world_model: WorldModel,
    tokenizer: Tokenizer,
    actor: MACTActor,
    past: Segments,
    horizon: int,
    generator: torch.Generator,
    autocast: AbstractContextManager[Any],
) -> Rollouts:
    """Go on from the end of `past`, which is long enough for the actor's and the model's memory.

    Only the world model runs under `autocast`: PPO's ratios need the actor in full precision.
    """
    n_stacked, history = actor.n_stacked, tokenizer.encode(past.obs)
    frames = list(tokenizer.decode(history[:, -n_stacked:]).unbind(1))
    tokens, avail_actions = history[:, -1], past.avail_actions[:, -1]
    context = slice(past.actions.shape[1] - world_model.context_steps, past.actions.shape[1])
    with autocast:
        memory, first_latents = world_model.start(history[:, context], past.actions[:, context])

    latents: list[Any] = [first_latents if actor.reads_latents else None]
    steps = []
    for _ in range(horizon):
        log_probs = actor(torch.stack(frames[-n_stacked:], dim=2), avail_actions, latents[-1])
        actions = sample_index(log_probs.exp(), generator)
        with autocast:
            outcome = world_model.step(memory, tokens, actions[..., 0], generator)
        chosen = (actions[..., 0], log_probs.gather(-1, actions)[..., 0])
        steps.append((avail_actions, *chosen, outcome.reward, outcome.continuation))
        tokens, avail_actions = outcome.tokens, outcome.avail_actions
        frames.append(tokenizer.decode(tokens))
        latents.append(outcome.latents if actor.reads_latents else None)
    fields: list[Any] = [torch.stack(series, dim=1) for series in zip(*steps, strict=True)]
    fields.append(torch.stack(latents, dim=1) if actor.reads_latents else None)
    return Rollouts(stack_frames(torch.stack(frames, dim=1), n_stacked), *fields)
