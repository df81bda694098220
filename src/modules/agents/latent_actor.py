"""MAMBA's and MATWM's actors, which read the state of a world model."""

from typing import Self

from torch import Tensor, nn

from ...components.action_distribution import ActionDistribution
from ..nn.layers import ReadOut
from ..nn.stacks import SideBySide, hidden_layers, initialise_matrices, normalised_layers


class LatentActor(nn.Module):
    def __init__(self, logits: nn.Module) -> None:
        super().__init__()
        self.logits = logits

    @classmethod
    def shared(cls, n_features: int, width: int, n_actions: int) -> Self:
        """MAMBA's: one network for all agents."""
        logits = nn.Sequential(*hidden_layers(n_features, width, 2), nn.Linear(width, n_actions))
        initialise_matrices(logits, nn.init.orthogonal_)
        return cls(logits)

    @classmethod
    def separate(cls, n_features: int, width: int, n_actions: int, n_agents: int) -> Self:
        """MATWM's: a network each. Until its first update it acts at random."""
        networks = (
            nn.Sequential(*normalised_layers(n_features, width, 2), ReadOut(width, n_actions))
            for _ in range(n_agents)
        )
        return cls(SideBySide(networks))

    def forward(self, features: Tensor, avail_actions: Tensor) -> ActionDistribution:
        """(..., N, F), (..., N, A)"""
        return ActionDistribution(self.logits(features), avail_actions)
