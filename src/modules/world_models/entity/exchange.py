"""A further round of messages between the agents and the units that they see."""

import torch
from torch import Tensor, nn

from ...entity_rows import EntityRows, RowLayer, mix_rows
from ...nn.layers import mlp


class Exchange(nn.Module):
    """Each agent sums up what it has heard of all its units, and speaks of each again.

    One round can tell an agent that it is an enemy's nearest target. It takes a second to turn
    that into its own fate, as it and its allies will see it.
    """

    def __init__(self, rows: EntityRows, width: int) -> None:
        super().__init__()
        self.sum_up = nn.Linear(len(rows.kind_means) * width, 2 * width)
        self.message = RowLayer(rows.kinds, width, width, bias=False)
        self.unit_network = mlp(width, 2 * width, width)
        self.informed = RowLayer(rows.kinds, width, width, bias=False)

    def forward(self, rows: EntityRows, informed: Tensor, units: Tensor) -> tuple[Tensor, Tensor]:
        """Adds to both: rows (..., N, R, G) and units (..., U, G)."""
        heard = torch.cat(mix_rows(rows.kind_means, informed).unbind(-2), -1)
        for_message, for_informed = self.sum_up(heard).unsqueeze(-2).chunk(2, -1)
        messages = self.message(informed, for_message)
        units = units + self.unit_network(rows.sum_by_unit(messages) * rows.n_agents**-0.5)
        return informed + self.informed(messages, for_informed, rows.spread_to_rows(units)), units
