"""Rolls the actor out in the world model."""

from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...modules.agents.mact_actor import MACTActor
from ...modules.entity_encoder import PolicyInputs
from ...modules.views import View
from ...modules.world_models.interface import Segments, Tokenizer, WorldModel
from ...utils.randomness import sample_index


class Rollouts(NamedTuple):
    inputs: list[PolicyInputs]  # T + 1 of (B, N, ...): what the actor read, and would read next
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
    past: Segments,
    horizon: int,
    generator: torch.Generator,
    autocast: AbstractContextManager[Any],
) -> Rollouts:
    """Go on from the end of `past`, which is long enough for the actor's and the model's memory.

    Only the world model runs under `autocast`: PPO's ratios need the actor in full precision.
    """
    n_turns = -(-len(past.obs) // (world_model.rollouts_at_once or len(past.obs)))
    if n_turns > 1:
        shares = (Segments(*share) for share in zip(*(x.chunk(n_turns) for x in past), strict=True))
        parts = (world_model, tokenizer, actor)
        return _joined([imagine(*parts, share, horizon, generator, autocast) for share in shares])

    history, n_past = View.along(tokenizer, past), past.actions.shape[1]
    context = slice(n_past - world_model.context_steps, n_past)
    with autocast:
        memory, latents = world_model.start(history.at(context), past.actions[:, context])
    views, avail_actions = [history.at(t) for t in range(n_past + 1)], past.avail_actions[:, -1]

    inputs, steps = [actor.read(views, latents)], []
    for _ in range(horizon):
        log_probs = actor(inputs[-1], avail_actions)
        actions = sample_index(log_probs.exp(), generator)
        with autocast:
            outcome = world_model.step(memory, views[-1], actions[..., 0], generator)
        chosen = (actions[..., 0], log_probs.gather(-1, actions)[..., 0])
        steps.append((avail_actions, *chosen, outcome.reward, outcome.continuation))
        views, avail_actions = [*views[1:], outcome.view], outcome.avail_actions
        inputs.append(actor.read(views, outcome.latents))
    return Rollouts(inputs, *(torch.stack(series, dim=1) for series in zip(*steps, strict=True)))


def _joined(turns: list[Rollouts]) -> Rollouts:
    inputs, *rest = zip(*turns, strict=True)
    steps = (zip(*step, strict=True) for step in zip(*inputs, strict=True))
    return Rollouts([PolicyInputs(*map(torch.cat, step)) for step in steps], *map(torch.cat, rest))
