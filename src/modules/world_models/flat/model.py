"""The world model of a task without entities."""

from types import SimpleNamespace
from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ....utils.maths import masked_mean, squash, unsquash
from ...entity_rows import VALUE_GAIN, EntityRows
from ...nn.transformer import KeyValueCache, compile_each
from ..entity.model import ACTION_EMBEDDING
from ..extra_losses import ExtraLosses
from ..heads import AvailabilityHead, DrawnOutcomeHead
from ..interface import AgentView, Losses, Prediction, Segments, Tokenizer, WorldModel
from ..perceiver import summarise
from ..settings import WorldModelSettings
from .column_head import N_SIGNALS, ColumnHead, is_alive

ACTION_GAIN = 3  # a one-hot action is a few numbers beside hundreds, and moves them all


class Embedded(NamedTuple):
    slot: Tensor  # (B, T, N, 1, D): the whole of an agent's step
    own: Tensor  # (B, T, N, G): the same, before it is narrowed
    actions: Tensor  # (B, T, N, N * C): the agent's own, and then the others' in order
    columns: Tensor  # (B, T, N, 3 * O): their values, their last changes and which are not zero


class FlatWorldModel(WorldModel):
    """One wide layer embeds an agent's tokens and action, and is narrowed into its slot.

    The Perceiver makes e of all agents' slots, and the transformer makes h of one agent's slots
    and e. A gated layer joins h and the joint action to the wide embedding, since what an action
    does usually depends on where things are. The team pools the result, and each agent draws.
    """

    settings_type = WorldModelSettings
    tokenizer: Tokenizer
    self_first: Tensor  # (N * N,): for each agent, itself and then the others

    def __init__(self, tokenizer: Tokenizer, args: SimpleNamespace) -> None:
        super().__init__()
        self.settings = settings = WorldModelSettings.from_args(args)
        vars(self)["tokenizer"] = tokenizer  # the controller's, and so not among our modules
        self.context_steps, self.segment_length = settings.steps_read, settings.steps_trained
        layout, width = tokenizer.layout, settings.transformer_width
        wide = cast(int, settings.flat_width)
        self.rows = rows = EntityRows(layout)

        self.embed_columns = nn.Linear(N_SIGNALS * layout.obs_size, wide)
        n_past = rows.n_recalled + rows.action_width + layout.n_agents
        self.own_past = nn.Linear(n_past, wide, bias=False)
        nn.init.normal_(self.own_past.weight, std=ACTION_EMBEDDING)
        self.narrow = nn.Linear(wide, width)
        self.perceiver = settings.build_perceiver(layout.n_agents, n_slots=1)
        self.transformer = settings.build_transformer(self.segment_length)

        agents, n_joint = range(layout.n_agents), layout.n_agents * rows.action_width
        order = [j for i in agents for j in (i, *agents[:i], *agents[i + 1 :])]
        self.register_buffer("self_first", torch.tensor(order), persistent=False)
        self.gated = nn.Linear(wide + width + n_joint, 2 * wide)
        self.from_self, self.from_team = nn.Linear(wide, wide), nn.Linear(wide, wide, bias=False)
        self.token_head = ColumnHead(layout.obs_size, wide + n_joint)
        self.to_outcome = nn.Linear(wide, width)
        self.outcome_head = DrawnOutcomeHead(2 * layout.obs_size, settings)
        self.availability_head = AvailabilityHead(layout, settings)

        self.cpc = settings.build_cpc(layout.n_actions)
        self.extra_losses = ExtraLosses(settings.extra_losses, layout, args)
        if settings.compile_on_cuda and args.device != "cpu":
            compile_each(self.perceiver, *self.transformer.blocks)

    def losses(self, segments: Segments, generator: torch.Generator) -> Losses:
        views = AgentView.along(self.tokenizer, segments)
        now, next_obs = views.at(slice(-1)), views.obs[:, 1:]
        steps = self.embed(now, segments.actions)
        hidden, context = self.summarise(steps)
        informed, outcome = self.pool_expectations(steps.own, steps.actions, hidden)

        given = (part.flatten(0, 1) for part in (informed, steps.columns, squash(next_obs)))
        misses = self.token_head.loss(*given).view_as(now.clock)
        stats = {
            "token_loss": masked_mean(misses / next_obs.shape[-1], segments.went_on),
            **self.outcome_head.losses(outcome, self.describe_step(now.obs, next_obs), segments),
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

    def describe_step(self, before: Tensor, after: Tensor) -> Tensor:
        """The values that it led to, and their changes: twice (..., O) -> (..., 2 * O)."""
        before, after = squash(before), squash(after)
        change = F.softsign((after - before) / self.token_head.usual_moves().detach())
        return torch.cat([after, change * (is_alive(before) * is_alive(after))[..., None]], -1)

    def embed(self, views: AgentView, actions: Tensor) -> Embedded:
        """Of steps, (B, T, N, ...)."""
        rows, n_columns = self.rows, views.obs.shape[-1]
        columns = self.describe_step(views.last_seen, views.obs)
        columns = torch.cat([columns, views.obs.sign().abs()], -1)
        gains = F.pad(columns.new_full((n_columns,), VALUE_GAIN), (0, 2 * n_columns), value=1)
        actions = rows.describe_actions(actions, views.clock.shape)
        ids = torch.eye(rows.n_agents, device=actions.device).expand(*views.clock.shape, -1)
        past = self.own_past(torch.cat([rows.recalled(views), actions, ids], -1))
        own = (self.embed_columns(gains * columns) + past).relu()
        joint = actions.index_select(-2, self.self_first).view(*views.clock.shape, -1)
        return Embedded(self.narrow(own).unsqueeze(-2), own, ACTION_GAIN * joint, columns)

    def summarise(
        self, steps: Embedded, memory: KeyValueCache | None = None
    ) -> tuple[Tensor, Tensor]:
        return summarise(self.perceiver, self.transformer, steps.slot, memory)

    def pool_expectations(
        self, own: Tensor, actions: Tensor, hidden: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Of one or more steps, (..., N, ...): what the token head reads, and the outcome head."""
        values, gates = self.gated(torch.cat([own, hidden, actions], -1)).chunk(2, -1)
        own = F.layer_norm(own + values * F.silu(gates), own.shape[-1:])
        team = self.from_team(own.sum(-2, keepdim=True) * self.rows.n_agents**-0.5)
        informed = own + (self.from_self(own) + team).relu()
        return torch.cat([informed / 2, actions], -1), hidden + self.to_outcome(informed)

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
        step = self.embed(view.at(None), actions[:, None])
        hidden, context = (part[:, 0] for part in self.summarise(step, memory))
        informed, outcome = self.pool_expectations(step.own[:, 0], step.actions[:, 0], hidden)
        drawn = unsquash(self.token_head.draw(informed, step.columns[:, 0], generator))
        following = view.then(self.tokenizer, actions, self.tokenizer.encode(drawn))

        avail_actions = self.availability_head(hidden, following.obs)
        done = self.describe_step(view.obs, following.obs)
        reward, continuation = self.outcome_head(outcome, done)
        latents = torch.stack([hidden, context], 2)
        return Prediction(following, avail_actions, reward, continuation, latents)
