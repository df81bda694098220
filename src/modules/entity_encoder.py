"""Reads an agent's stacked observations entity by entity."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..components.entity_layout import EntityLayout
from ..utils.maths import squash
from .layers import mlp


class EntityEncoder(nn.Module):
    """Entities of one kind share weights, so what is learnt about one enemy holds for all."""

    own_columns: Tensor

    def __init__(
        self, layout: EntityLayout, n_stacked: int, width: int, entity_width: int, n_latents: int
    ) -> None:
        super().__init__()
        self.groups = [group for group in layout.groups if group.count]
        own_columns = torch.tensor(layout.own_columns, dtype=torch.long)
        self.register_buffer("own_columns", own_columns, persistent=False)
        self.entity_width = entity_width
        self.row_encoders = nn.ModuleList(
            mlp(n_stacked * group.width, entity_width, entity_width) for group in self.groups
        )
        n_inputs = n_stacked * len(own_columns) + len(self.groups) * entity_width + n_latents
        self.trunk = nn.Sequential(
            nn.Linear(n_inputs, width), nn.LayerNorm(width), nn.ReLU(), nn.Linear(width, width)
        )

    def forward(self, frames: Tensor, latents: Tensor | None) -> tuple[Tensor, list[Tensor]]:
        """(..., S, O) -> the summary (..., D) and each group's entities (..., count, width).

        `latents`, (..., count, width), are further vectors for the summary to read.
        """
        frames = squash(frames)
        entities = []
        for group, encoder in zip(self.groups, self.row_encoders, strict=True):
            rows = frames[..., group.start : group.stop].unflatten(-1, (group.count, group.width))
            entities.append(encoder(3 * rows.transpose(-3, -2).flatten(-2)).relu())
        own = frames[..., self.own_columns].flatten(-2)
        parts = [own, *(rows.mean(-2) for rows in entities)]
        if latents is not None:
            parts.append(F.layer_norm(latents.float(), latents.shape[-1:]).flatten(-2))
        return self.trunk(torch.cat(parts, -1)), entities
