"""Acts with MACT's tokenizer and actor. Execution needs no world model and no communication."""

from copy import deepcopy
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..components.action_selectors import MultinomialActionSelector
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..envs import entity_layout
from ..modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from ..modules.world_models import tokenizer
from ..utils.randomness import seeded_initialisation
from ..utils.settings import Fraction
from .base import Controller


class MACTControllerSettings(PolicyNetworkSettings):
    tokenizer: str
    test_greedy: bool
    actor_averaging: Fraction


class MACTController(Controller):
    settings_type = MACTControllerSettings

    def __init__(self, scheme: Scheme, groups: dict[str, int], args: SimpleNamespace) -> None:
        self.settings = settings = MACTControllerSettings.from_args(args)
        self.layout = entity_layout(args.env, args.env_args) or EntityLayout.flat(
            scheme["obs"]["vshape"], groups["agents"], args.n_actions
        )
        with seeded_initialisation(args.seed, "controller"):
            build_tokenizer = tokenizer.REGISTRY[settings.tokenizer]
            self.tokenizer = build_tokenizer(self.layout, args).to(args.device)
            self.agent = MACTActor(self.layout, settings).to(args.device)
        self.test_agent = deepcopy(self.agent).requires_grad_(False)
        self.action_selector = MultinomialActionSelector(args)

    def networks(self) -> dict[str, nn.Module]:
        return {"agent": self.agent, "test_agent": self.test_agent, "tokenizer": self.tokenizer}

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
        return actor(frames, ep_batch["avail_actions"][:, t].bool()).exp()
