"""Runs any controller over whole episodes."""

from typing import Any

import torch
from torch import Tensor

from ..components.episode_buffer import EpisodeBatch
from ..modules.agents.agent import Agent
from ..modules.agents.atm import ATMAgent


def unroll(mac: Any, batch: EpisodeBatch) -> Tensor:
    """Q-values or probabilities at every step: (B, T, N, A). Those of padding mean nothing."""
    if _can_unroll(mac, "forward", "_build_inputs", "init_hidden") and _can_unroll(
        mac.agent, "forward"
    ):
        return mac.unroll(batch)
    mac.init_hidden(batch.batch_size)
    return torch.stack([mac.forward(batch, t=t) for t in range(batch.max_seq_length)], 1)


def _can_unroll(part: object, *stepwise: str) -> bool:
    """An `unroll` that is inherited would bypass a subclass's own step-by-step methods."""
    if getattr(type(part), "unroll", None) in (Agent.unroll, ATMAgent.unroll):
        return True  # these call a subclass's `forward`
    for cls in type(part).__mro__:
        if "unroll" in vars(cls):
            return True
        if any(method in vars(cls) for method in stepwise):
            break
    return False
