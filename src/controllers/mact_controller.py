"""Acts with MACT's tokenizer and actor. Only a latent actor needs the world model too."""

from copy import deepcopy
from types import SimpleNamespace

import torch
from torch import Tensor, nn

from ..components.action_selectors import MultinomialActionSelector
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..envs import entity_layout
from ..modules import world_models
from ..modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from ..modules.layers import follow
from ..modules.views import View
from ..modules.world_models import tokenizer
from ..utils.randomness import seeded_initialisation
from ..utils.settings import Fraction
from .base import Controller


class MACTControllerSettings(PolicyNetworkSettings):
    tokenizer: str
    world_model: str
    use_entity_layout: bool
    test_greedy: bool
    actor_averaging: Fraction


class MACTController(Controller):
    settings_type = MACTControllerSettings

    def __init__(self, scheme: Scheme, groups: dict[str, int], args: SimpleNamespace) -> None:
        self.settings = settings = MACTControllerSettings.from_args(args)
        declared = entity_layout(args.env, args.env_args) if settings.use_entity_layout else None
        self.layout = declared or EntityLayout.flat(
            scheme["obs"]["vshape"], groups["agents"], args.n_actions
        )
        with seeded_initialisation(args.seed, "controller"):
            build_tokenizer = tokenizer.REGISTRY[settings.tokenizer]
            self.tokenizer = build_tokenizer(self.layout, args).to(args.device)
            self.agent = MACTActor(self.layout, settings).to(args.device)
            self.world_model = self.build_world_model(args) if settings.latent_width else None
        self.test_agent = deepcopy(self.agent).requires_grad_(False)
        self.action_selector = MultinomialActionSelector(args)

    def build_world_model(self, args: SimpleNamespace) -> world_models.WorldModel:
        return world_models.REGISTRY[self.settings.world_model](self.tokenizer, args).to(
            args.device
        )

    def networks(self) -> dict[str, nn.Module]:
        parts = {"agent": self.agent, "test_agent": self.test_agent, "tokenizer": self.tokenizer}
        return parts | ({"world_model": self.world_model} if self.world_model else {})

    def update_test_agent(self) -> None:
        """Tests play a moving average of the actor, which is steadier than its latest weights."""
        follow(self.test_agent, self.agent, self.settings.actor_averaging)

    def init_hidden(self, batch_size: int) -> None:
        self._views: list[View] = []

    def forward(self, ep_batch: EpisodeBatch, t: int, test_mode: bool = False) -> Tensor:
        """As with a recurrent agent, steps must come in order after `init_hidden`."""
        self._observe(ep_batch, t)
        actor = self.test_agent if test_mode else self.agent
        avail_actions = ep_batch["avail_actions"][:, t].bool()
        probabilities = actor(actor.read(self._views, self._latents()), avail_actions).exp()
        greedy = test_mode and self.settings.test_greedy
        return actor.likeliest_kind(probabilities) if greedy else probabilities

    def _observe(self, batch: EpisodeBatch, t: int) -> None:
        context = self.world_model.context_steps if self.world_model else 0
        n_past, obs = max(self.settings.stacked_observations - 1, context, 1), batch["obs"][:, t]
        if t:
            actions = batch["actions"][:, t - 1, :, 0]
        else:
            self._views = [View.blank(self.tokenizer, obs, clock) for clock in range(-n_past, 0)]
            actions = self._views[-1].last_actions[..., -1]
        latest = self._views[-1].then(self.tokenizer, actions, self.tokenizer.encode(obs))
        self._views = [*self._views[-n_past:], latest]

    @torch.no_grad()
    def _latents(self) -> Tensor | None:
        """From as many earlier steps as the model reads at the start of a rollout."""
        if not self.world_model:
            return None
        views = View.stack(self._views[-self.world_model.context_steps - 1 :])
        return self.world_model.start(views.at(slice(-1)), views.last_actions[:, 1:, :, -1])[1]
