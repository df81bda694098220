"""What the world model expects of real episodes, given only their past and their actions."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...modules.world_models.interface import Tokenizer, WorldModel


class Forecast(NamedTuple):
    """Index 0 on the second axis is one step ahead."""

    obs: Tensor  # (B, T, N, O)
    rewards: Tensor  # (B, T)
    continuations: Tensor  # (B, T)


@torch.no_grad()
def forecast(
    world_model: WorldModel,
    tokenizer: Tokenizer,
    batch: EpisodeBatch,
    episodes: Tensor,
    starts: Tensor,
    horizon: int,
    generator: torch.Generator,
) -> Forecast:
    """From step `starts[i]` of episode `episodes[i]`, both (B,). It sees no later observation."""
    past = world_model.context_steps
    steps = starts[:, None] + torch.arange(past + horizon, device=starts.device)
    # Zeros stand before an episode's start and after its end, as in training.
    obs = F.pad(batch["obs"], (0, 0, 0, 0, past, 0))[episodes[:, None], steps[:, : past + 1]]
    actions = F.pad(batch["actions"][..., 0], (0, 0, past, horizon))[episodes[:, None], steps]

    history = tokenizer.encode(obs)
    memory, tokens = world_model.start(history[:, :-1], actions[:, :past]), history[:, -1]
    outcomes = []
    for joint_action in actions[:, past:].unbind(1):
        outcome = world_model.step(memory, tokens, joint_action, generator)
        tokens = outcome.tokens
        outcomes.append((tokenizer.decode(tokens), outcome.reward, outcome.continuation))
    return Forecast(*(torch.stack(series, dim=1) for series in zip(*outcomes, strict=True)))
