"""MAMBA's and MATWM's critics. Each maps a model's features (..., N, F) to values (..., N)."""

from typing import Any

import torch
from torch import Tensor, nn

from ..nn.layers import TwoHotHead, mlp
from ..nn.stacks import IndexedEncoder, SideBySide, initialise_matrices, normalised_layers


class AttentionCritic(nn.Module):
    """MAMBA's: an agent's value depends on the whole team's states."""

    def __init__(self, n_features: int, width: int, n_agents: int, n_heads: int) -> None:
        super().__init__()
        self.embedding = nn.Linear(n_features, width)
        self.attention = IndexedEncoder(n_agents, width, 1, n_heads, dropout=0)
        self.head = mlp(width, width, 1)
        initialise_matrices(self, nn.init.xavier_uniform_)

    def forward(self, features: Tensor) -> Tensor:
        attended = self.attention(self.embedding(features).relu().flatten(0, -3))
        return self.head(attended.relu()).reshape(features.shape[:-1])


class SeparateCritics(nn.Module):
    """MATWM's: a two-hot critic for each agent, of its own state alone."""

    def __init__(self, n_features: int, width: int, n_agents: int, limit: float) -> None:
        super().__init__()
        self.trunks = SideBySide(
            nn.Sequential(*normalised_layers(n_features, width, 2)) for _ in range(n_agents)
        )
        self.heads: Any = nn.ModuleList(TwoHotHead(width, limit) for _ in range(n_agents))

    def forward(self, features: Tensor) -> Tensor:
        pairs = zip(self.heads, self.trunks(features).unbind(-2), strict=True)
        return torch.stack([head(row) for head, row in pairs], -1)

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        """Summed over K targets for each value: (..., N, F), (K, ..., N) -> (..., N)."""
        rows = zip(self.heads, self.trunks(features).unbind(-2), targets.unbind(-1), strict=True)
        return torch.stack([head.loss(row, wanted).sum(0) for head, row, wanted in rows], -1)
