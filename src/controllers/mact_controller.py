"""Acts with MACT's tokenizer and actor. Only a latent actor needs the world model too."""

from copy import deepcopy
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import torch
from pydantic import Field
from torch import Tensor, nn

from ..components.action_selectors import JointSelector
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..components.segments import Segments
from ..components.task import SINGLE_CHOICE
from ..components.tie_breaking import TieBreaker
from ..modules import world_models
from ..modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from ..modules.nn.layers import follow
from ..modules.views import AgentView
from ..modules.world_models import tokenizer
from ..utils.randomness import seeded_initialisation
from ..utils.settings import Fraction
from .base import Controller, declared_layout


class MACTControllerSettings(PolicyNetworkSettings):
    tokenizer: str
    world_model: str | None
    use_entity_layout: bool
    test_greedy: bool
    actor_averaging: Fraction
    # A copy of an earlier mact.yaml lacks these.
    relative_positions: bool = False
    joint_exploration: Fraction = 0.0
    tie_ratio: float = Field(default=1.0, ge=1)


class MACTController(Controller):
    settings_type = MACTControllerSettings
    takes_action_parts = True

    def __init__(self, scheme: Scheme, groups: dict[str, int], args: SimpleNamespace) -> None:
        self.settings = settings = MACTControllerSettings.from_args(args)
        declared = declared_layout(args) if settings.use_entity_layout else None
        layout = declared or EntityLayout.flat(
            scheme["obs"]["vshape"], groups["agents"], args.n_actions
        )
        if not getattr(getattr(args, "units", None), "measures_from_agent", False):
            layout = layout.as_observed()
        form: dict[str, Any] = {
            key: getattr(args, key, usual) for key, usual in SINGLE_CHOICE.items()
        }
        self.layout, self.action_parts = replace(layout, **form), form["action_parts"]
        with seeded_initialisation(args.seed, "controller"):
            build_tokenizer = tokenizer.REGISTRY[settings.tokenizer]
            self.tokenizer = build_tokenizer(self.layout, args).to(args.device)
            self.agent = MACTActor(self.layout, settings).to(args.device)
            self.world_model = self.build_world_model(args) if settings.latent_width else None
        self.test_agent = deepcopy(self.agent).requires_grad_(False)
        self.tie_breaker = TieBreaker(layout.n_agents, layout.n_actions, settings.tie_ratio).to(
            args.device
        )
        self.action_selector = JointSelector(args, settings.joint_exploration)

    def build_world_model(self, args: SimpleNamespace) -> world_models.WorldModel:
        return world_models.build(self.tokenizer, args).to(args.device)

    def networks(self) -> dict[str, nn.Module]:
        parts = {"agent": self.agent, "test_agent": self.test_agent, "tokenizer": self.tokenizer}
        return parts | ({"world_model": self.world_model} if self.world_model else {})

    def update_test_agent(self) -> None:
        """Tests play a moving average of the actor, which is steadier than its latest weights."""
        follow(self.test_agent, self.agent, self.settings.actor_averaging)

    def views_of(self, segments: Segments) -> AgentView:
        return AgentView.along(self.tokenizer, segments)

    def init_hidden(self, batch_size: int) -> None:
        """The memory is the latest views: as many as the actor or the world model reads."""
        context = self.world_model.context_steps if self.world_model else 0
        n_past, layout = max(self.settings.stacked_observations - 1, context, 1), self.layout
        like = self.tokenizer.words.new_empty(batch_size, layout.n_agents, layout.obs_size)
        self.hidden_states = [AgentView.blank(self.tokenizer, like, t) for t in range(-n_past, 0)]

    def forward(self, ep_batch: EpisodeBatch, t: int, test_mode: bool = False) -> Tensor:
        """As with a recurrent agent, steps must come in order after `init_hidden`."""
        if not t:
            self.init_hidden(ep_batch.batch_size)
        before = self.hidden_states[-1]
        actions = before.last_actions[..., -1]  # which is blank, at first
        if t:
            actions = ep_batch["actions"][:, t - 1].reshape_as(actions)
        now = before.then(self.tokenizer, actions, self.tokenizer.encode(ep_batch["obs"][:, t]))
        views = [*self.hidden_states, now]
        self.hidden_states = views[1:]

        with torch.no_grad():
            latents = self.world_model.start_from(views)[1] if self.world_model else None
        actor = self.test_agent if test_mode else self.agent
        policy = actor(actor.read(views, latents), ep_batch["avail_actions"][:, t].bool())
        if not (test_mode and self.settings.test_greedy):
            return policy.probs
        if actor.n_targets:  # agents that aim must break their ties alike, to agree on a target
            return actor.likeliest_kind(policy.probs)
        return self.tie_breaker(policy.probs, now.clock)
