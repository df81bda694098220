"""Runs any controller over whole episodes."""

from typing import Any

import torch
from torch import Tensor

from ..components.episode_buffer import EpisodeBatch


def unroll(mac: Any, batch: EpisodeBatch) -> Tensor:
    """Q-values or probabilities at every step: (B, T, N, A). Those of padding mean nothing."""
    if _can_unroll(mac, "forward", "_build_inputs", "init_hidden") and _can_unroll(
        mac.agent, "forward"
    ):
        return mac.unroll(batch)
    mac.init_hidden(batch.batch_size)
    return torch.stack([mac.forward(batch, t=t) for t in range(batch.max_seq_length)], 1)


def _can_unroll(part: object, *stepwise: str) -> bool:
    """An inherited `unroll` may bypass a subclass's own steps, unless its class says otherwise."""
    has_own_steps = False
    for members in map(vars, type(part).__mro__):
        if "unroll" in members:
            return not has_own_steps or members.get("unroll_follows_forward", False)
        has_own_steps |= any(method in members for method in stepwise)
    return False
