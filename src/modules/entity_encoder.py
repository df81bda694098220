"""Reads what the policy is given, entity by entity."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from .entity_rows import EntityRows, RowLinear, mean_by_kind


class PolicyInputs(NamedTuple):
    own: Tensor  # (..., N, C)
    entities: Tensor  # (..., N, E, F)


class EntityEncoder(nn.Module):
    """Entities of one kind share weights, so what is learnt about one enemy holds for all."""

    kind_means: Tensor

    def __init__(
        self, rows: EntityRows, n_own: int, n_features: int, width: int, entity_width: int
    ) -> None:
        super().__init__()
        self.n_own, kinds = n_own, rows.kinds[1:]
        self.register_buffer("kind_means", rows.kind_means[1:, 1:], persistent=False)
        sizes = (n_features, entity_width) if len(kinds) else ()
        self.row_layers = nn.ModuleList(RowLinear(kinds, size, entity_width) for size in sizes)
        self.trunk = nn.Sequential(
            nn.Linear(n_own + len(self.kind_means) * entity_width, width),
            nn.LayerNorm(width),
            nn.ReLU(),
            nn.Linear(width, width),
        )

    def forward(self, inputs: PolicyInputs) -> tuple[Tensor, Tensor]:
        """The summary (..., N, D), and the entities (E, ... * N, width)."""
        own, entities = (
            inputs.own[..., : self.n_own],
            inputs.entities.flatten(0, -3).transpose(0, 1),
        )
        for layer in self.row_layers:
            entities = layer(entities).relu_()
        means = mean_by_kind(self.kind_means, entities).transpose(0, 1).flatten(1)
        return self.trunk(torch.cat([own, means.unflatten(0, own.shape[:-1])], -1)), entities
