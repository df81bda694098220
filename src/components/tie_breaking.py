"""Keeps a greedy team out of the loops that its sampling self would have left by chance."""

import torch
from torch import Tensor, nn

PERIOD = 61  # steps; a prime, so that it falls in with no rhythm of the task


class TieBreaker(nn.Module):
    """Each agent favours its actions by a fixed pattern in time, so the team stays deterministic.

    Agents' patterns differ: two that share a place and a view would otherwise never part.
    """

    favour: Tensor  # (PERIOD, N, A), from 1 to `ratio`

    def __init__(self, n_agents: int, n_actions: int, ratio: float) -> None:
        super().__init__()
        pattern = torch.Generator().manual_seed(0)
        uniform = torch.rand((PERIOD, n_agents, n_actions), generator=pattern, device="cpu")
        self.register_buffer("favour", ratio**uniform, persistent=False)

    def forward(self, probabilities: Tensor, clock: Tensor) -> Tensor:
        """(B, N, A), (B, N) -> (B, N, A). An action that is `ratio` times as likely stays ahead."""
        return probabilities * self.favour.index_select(0, clock[:, 0] % PERIOD)
