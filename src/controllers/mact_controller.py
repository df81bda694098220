"""Acts with MACT's tokenizer and actor. Only a latent actor needs the world model too."""

from copy import deepcopy
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..components.action_selectors import MultinomialActionSelector
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..envs import entity_layout
from ..modules import world_models
from ..modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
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
            self.world_model = self.build_world_model(args) if self.agent.reads_latents else None
        self.test_agent = deepcopy(self.agent).requires_grad_(False)
        self.action_selector = MultinomialActionSelector(args)

    def build_world_model(self, args: SimpleNamespace) -> world_models.WorldModel:
        return world_models.REGISTRY[self.settings.world_model](self.tokenizer, args).to(
            args.device
        )

    def networks(self) -> dict[str, nn.Module]:
        parts = {"agent": self.agent, "test_agent": self.test_agent, "tokenizer": self.tokenizer}
        return parts | ({"world_model": self.world_model} if self.world_model else {})

    @torch.no_grad()
    def update_test_agent(self) -> None:
        """Tests play a moving average of the actor, which is steadier than its latest weights."""
        for average, latest in zip(self.test_agent.parameters(), self.parameters(), strict=True):
            average.lerp_(latest, 1 - self.settings.actor_averaging)

    def init_hidden(self, batch_size: int) -> None:
        """There is no memory: the stacked observations are read from the batch."""

    def forward(self, ep_batch: EpisodeBatch, t: int, test_mode: bool = False) -> Tensor:
        n_stacked = self.settings.stacked_observations
        recent = ep_batch["obs"][:, max(0, t + 1 - n_stacked) : t + 1].transpose(1, 2)
        frames = F.pad(recent, (0, 0, n_stacked - recent.shape[2], 0))  # (B, N, S, O)
        # In imagination the actor only ever saw decoded tokens, so it gets the same here.
        frames = self.tokenizer.decode(self.tokenizer.encode(frames))
        actor = self.test_agent if test_mode else self.agent
        avail_actions = ep_batch["avail_actions"][:, t].bool()
        return actor(frames, avail_actions, self._latents(ep_batch, t)).exp()

    @torch.no_grad()
    def _latents(self, batch: EpisodeBatch, t: int) -> Tensor | None:
        """From as many steps before `t` as the model reads at the start of a rollout."""
        if not self.world_model:
            return None
        n_steps = self.world_model.context_steps
        past, missing = slice(max(0, t - n_steps), t), max(0, n_steps - t)
        obs = F.pad(batch["obs"][:, past], (0, 0, 0, 0, missing, 0))
        actions = F.pad(batch["actions"][:, past, :, 0], (0, 0, missing, 0))
        return self.world_model.start(self.tokenizer.encode(obs), actions)[1]
