"""The world model at one transformer position per step."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..entity_rows import EntityRows, RowLinear, by_agent, by_sample, mean_by_kind
from ..layers import mlp
from ..views import View
from .change_head import ChangeHead
from .transformer import KeyValueCache
from .world_model import Embedded, MACTWorldModel


class StepWorldModel(MACTWorldModel):
    """The tokens of each unit are embedded together, and pooled with the action into one slot.

    The head returns to the units. Given its h, each agent says what it expects of each, those
    messages are summed unit by unit, and every agent draws its next tokens in the light of the sum.
    So two attacks on one enemy add up, whichever the agents and whichever the enemy.
    """

    def build_layout(self) -> None:
        self.rows = rows = EntityRows(self.tokenizer.pieces.layout)
        width, row_width = self.settings.transformer_width, self.settings.token_width
        self.widths = [row_width, width]
        self.own_past = nn.Linear(rows.n_recalled + rows.action_kinds.shape[1], row_width + width)
        nn.init.normal_(self.own_past.weight, std=0.3)
        self.row_embedding = nn.Parameter(torch.zeros(len(rows.kinds), 1, row_width))
        self.embed_rows = RowLinear(rows.kinds, rows.n_features + 1, row_width, bias=False)
        self.merge_rows = nn.Linear((len(rows.kind_means) + 1) * row_width, width)
        self.build_attention(n_slots=1)

        self.hidden_to_rows = nn.Linear(width, 2 * row_width)
        self.message = RowLinear(rows.kinds, row_width, row_width, bias=False)
        self.unit_network = mlp(row_width, 2 * row_width, row_width)
        self.informed = RowLinear(rows.kinds, row_width, row_width, bias=False)
        self.token_head = ChangeHead(rows.kinds, rows.columns < len(rows.places), row_width)
        self.units_to_outcome = nn.Linear(row_width, width)

    def n_positions(self, n_steps: int) -> int:
        return n_steps

    def embed(self, views: View, actions: Tensor) -> Embedded:
        rows = self.rows
        described, aimed = rows.describe(views), rows.aimed(actions)
        own = torch.cat([rows.recalled(views), F.embedding(actions, rows.action_kinds)], -1)
        for_rows, for_slot = self.own_past(by_agent(own)).split(self.widths, -1)
        features = torch.cat([described.features, 2 * aimed], 1).mT
        embedded = self.embed_rows(features, self.row_embedding).add_(for_rows).relu_()
        pooled = [*mean_by_kind(rows.kind_means, embedded), (embedded * aimed.mT).sum(0)]
        slots = by_sample(self.merge_rows(torch.cat(pooled, -1)) + for_slot, actions.shape)
        return Embedded(slots.unsqueeze(-2), (embedded, described.latest))

    def summarise(
        self, slots: Tensor, context: Tensor, cache: KeyValueCache | None = None
    ) -> Tensor:
        inputs = (slots.squeeze(-2) + context).transpose(1, 2)
        return self.transformer(inputs.flatten(0, 1), cache).view_as(inputs).transpose(1, 2)

    def score(self, steps: Embedded, context: Tensor, views: View) -> tuple[Tensor, Tensor, Tensor]:
        hidden, (embedded, latest) = self.summarise(steps.slots, context), steps.details
        informed, outcome = self.confer(embedded, hidden)
        losses = self.token_head.loss(informed, latest, self.rows.cut(views.obs[:, 1:]))
        return hidden, outcome, by_sample(losses, hidden.shape[:-1]) / views.obs.shape[-1]

    def draw(
        self,
        memory: KeyValueCache,
        step: Embedded,
        hidden: Tensor,
        view: View,
        generator: torch.Generator,
    ) -> tuple[Tensor, Tensor]:
        rows, (embedded, latest) = self.rows, step.details
        informed, outcome = self.confer(embedded, hidden)
        # Agents share their random numbers about a unit, and so imagine the same fate for it.
        shape = (rows.n_units, self.token_head.n_draws, len(hidden))
        luck = torch.rand(shape, generator=generator, device=hidden.device)[rows.units]
        luck = luck.unflatten(0, (-1, rows.n_agents)).transpose(1, 2).flatten(2)
        drawn = self.token_head.draw(informed, latest, luck)
        return self.tokenizer.encode(rows.join(drawn, hidden.shape[:-1])), outcome

    def confer(self, embedded: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Rows (R, M, G) and h (..., N, D) -> the same, with what all expect of the units."""
        rows = self.rows
        for_message, for_informed = self.hidden_to_rows(by_agent(hidden)).chunk(2, -1)
        messages = self.message(embedded, for_message).relu_()  # (R, M, G)
        by_unit = messages.view(len(rows.units), -1, messages.shape[-1])
        sums = by_unit.new_zeros(rows.n_units, *by_unit.shape[1:]).index_add_(
            0, rows.units, by_unit
        )
        units = self.unit_network(sums * rows.n_agents**-0.5)  # (units, samples, G)
        informed = self.informed(messages, for_informed)
        informed = informed.add_(units.index_select(0, rows.units).view_as(informed)).relu_()
        news = self.units_to_outcome(units.relu().mean(0)).view(*hidden.shape[:-2], 1, -1)
        return informed, hidden + news
