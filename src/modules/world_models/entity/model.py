"""The world model at one transformer position a step."""

from types import SimpleNamespace
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ....utils.maths import masked_mean
from ...entity_rows import FLAG_GAIN, EntityRows, RowLayer, by_feature, mix_rows
from ...nn.layers import mlp
from ...nn.transformer import KeyValueCache, compile_each
from ..extra_losses import ExtraLosses
from ..heads import AvailabilityHead, OutcomeHead, rename_format_2_heads
from ..interface import AgentView, Losses, Prediction, Segments, Tokenizer, WorldModel
from ..perceiver import summarise
from ..settings import WorldModelSettings
from .change_head import ChangeHead
from .exchange import Exchange

ACTION_EMBEDDING = 0.3  # five one-hot actions add up to about the size of a row's embedding


class Embedded(NamedTuple):
    slot: Tensor  # (B, T, N, 1, D): the whole of an agent's step
    rows: Tensor  # (B, T, N, R, G)
    latest: Tensor  # (B, T, N, R, W): the values from which the next ones are predicted


class EntityWorldModel(WorldModel):
    """The tokens of each unit are embedded together, and pooled with the action into one slot.

    The Perceiver makes e of all agents' slots, and the transformer makes h of one agent's slots
    and e. The head then returns to the units. Given its h, each agent says what it expects of
    each, those messages are summed unit by unit, and every agent draws its next tokens in the light
    of the sum. So two attacks on one enemy add up, whichever the agents and whichever the enemy.
    """

    settings_type = WorldModelSettings
    tokenizer: Tokenizer

    def __init__(self, tokenizer: Tokenizer, args: SimpleNamespace) -> None:
        super().__init__()
        self.settings = settings = WorldModelSettings.from_args(args)
        vars(self)["tokenizer"] = tokenizer  # the controller's, and so not among our modules
        self.context_steps, self.segment_length = settings.steps_read, settings.steps_trained
        layout, width, row_width = (
            tokenizer.layout,
            settings.transformer_width,
            settings.token_width,
        )
        self.rows = rows = EntityRows(layout)

        self.own_past = nn.Linear(rows.n_recalled + rows.action_width, row_width + width)
        nn.init.normal_(self.own_past.weight, std=ACTION_EMBEDDING)
        self.row_embedding = nn.Parameter(torch.zeros(len(rows.kinds), 1, row_width))
        self.embed_rows = RowLayer(rows.kinds, rows.n_features + 1, row_width, bias=False)
        self.merge_rows = nn.Linear((len(rows.kind_means) + 1) * row_width, width)
        self.perceiver = settings.build_perceiver(layout.n_agents, n_slots=1)
        self.transformer = settings.build_transformer(self.segment_length)

        self.hidden_to_rows = nn.Linear(width, 2 * row_width)
        self.message = RowLayer(rows.kinds, row_width, row_width, bias=False)
        self.unit_network = mlp(row_width, 2 * row_width, row_width)
        self.informed = RowLayer(rows.kinds, row_width, row_width, bias=False)
        self.exchanges = nn.ModuleList(
            Exchange(rows, row_width) for _ in range(settings.message_rounds - 1)
        )
        is_column = rows.columns < layout.obs_size
        self.token_head = ChangeHead(rows.kinds, is_column, row_width, settings.skewed_moves)
        self.units_to_outcome = nn.Linear(row_width, width)
        self.outcome_head = OutcomeHead(settings)
        self.availability_head = AvailabilityHead(layout, settings)

        self.cpc = settings.build_cpc(layout.n_actions)
        self.extra_losses = ExtraLosses(settings.extra_losses, layout, args)
        self.register_load_state_dict_pre_hook(rename_format_2_heads)
        if settings.compile_on_cuda and args.device != "cpu":
            compile_each(self.perceiver, *self.transformer.blocks)

    def losses(self, segments: Segments, generator: torch.Generator) -> Losses:
        views = AgentView.along(self.tokenizer, segments)
        now, next_obs = views.at(slice(-1)), views.obs[:, 1:]
        steps = self.embed(now, segments.actions)
        hidden, context = self.summarise(steps)
        informed, outcome = self.pool_expectations(steps.rows, hidden)

        misses = self.token_head.loss(informed, steps.latest, self.rows.cut(next_obs))
        stats = {
            "token_loss": masked_mean(misses / next_obs.shape[-1], segments.went_on),
            **self.outcome_head.losses(outcome, segments),
            "avail_loss": self.availability_head.loss(hidden, next_obs, segments),
        }

        def perceive(augmented: AgentView) -> Tensor:
            return self.perceiver(self.embed(augmented, segments.actions).slot)

        if self.cpc:
            stats |= self.cpc.losses(
                hidden, context, perceive, now, segments, self.tokenizer, generator
            )
        stats |= self.extra_losses(hidden, context, segments)
        return Losses(self.settings.total_loss(stats), stats)

    def embed(self, views: AgentView, actions: Tensor) -> Embedded:
        """Of steps, (B, T, N, ...)."""
        rows, widths = self.rows, [self.settings.token_width, self.settings.transformer_width]
        described, aimed = rows.describe(views), rows.aimed(actions)
        own = torch.cat(
            [rows.recalled(views), rows.describe_actions(actions, views.clock.shape)], -1
        )
        for_rows, for_slot = self.own_past(own).unsqueeze(-2).split(widths, -1)
        features = by_feature(described.features, FLAG_GAIN * aimed)
        embedded = self.embed_rows(features, self.row_embedding, for_rows)
        pooled = [*mix_rows(rows.kind_means, embedded).unbind(-2), (embedded * aimed).sum(-2)]
        slot = self.merge_rows(torch.cat(pooled, -1)).unsqueeze(-2) + for_slot
        return Embedded(slot, embedded, described.latest)

    def summarise(
        self, steps: Embedded, memory: KeyValueCache | None = None
    ) -> tuple[Tensor, Tensor]:
        return summarise(self.perceiver, self.transformer, steps.slot, memory)

    def pool_expectations(self, embedded: Tensor, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Rows (..., N, R, G) and h (..., N, D) -> the same, with what all expect of the units."""
        for_message, for_informed = self.hidden_to_rows(hidden).unsqueeze(-2).chunk(2, -1)
        messages = self.message(embedded, for_message)
        units = self.unit_network(self.rows.sum_by_unit(messages) * self.rows.n_agents**-0.5)
        informed = self.informed(messages, for_informed, self.rows.spread_to_rows(units))
        for exchange in self.exchanges:
            informed, units = exchange(self.rows, informed, units)
        return informed, hidden + self.units_to_outcome(units.relu().mean(-2, keepdim=True))

    def start(self, views: AgentView, actions: Tensor) -> tuple[KeyValueCache, Tensor | None]:
        n_rollouts, n_steps, n_agents = views.clock.shape
        memory = self.transformer.empty_cache(
            n_rollouts * n_agents, n_steps + self.settings.horizon
        )
        if not n_steps:
            return memory, None
        return memory, torch.stack(self.summarise(self.embed(views, actions), memory), 3)[:, -1]

    def step(
        self, memory: KeyValueCache, view: AgentView, actions: Tensor, generator: torch.Generator
    ) -> Prediction:
        rows, step = self.rows, self.embed(view.at(None), actions[:, None])
        hidden, context = (part[:, 0] for part in self.summarise(step, memory))
        informed, outcome = self.pool_expectations(step.rows[:, 0], hidden)

        # Agents share their random numbers about a unit, and so imagine the same fate for it.
        shape = (rows.n_units, self.token_head.n_draws, len(hidden))
        uniform = torch.rand(shape, generator=generator, device=hidden.device).movedim(-1, 0)
        drawn = self.token_head.draw(informed, step.latest[:, 0], rows.spread_to_rows(uniform))
        following = view.then(self.tokenizer, actions, self.tokenizer.encode(rows.join(drawn)))

        avail_actions = self.availability_head(hidden, following.obs)
        reward, continuation = self.outcome_head(outcome)
        latents = torch.stack([hidden, context], 2)
        return Prediction(following, avail_actions, reward, continuation, latents)
