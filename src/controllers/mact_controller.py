"""Acts with MACT's tokenizer and actor. Execution needs no world model and no communication."""

from types import SimpleNamespace

import torch.nn.functional as F
from torch import Tensor, nn

from ..components.action_selectors import MultinomialActionSelector
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..envs import entity_layout
from ..modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from ..modules.world_models import tokenizer
from ..utils.randomness import seeded_initialisation
from .base import Controller


class MACTControllerSettings(PolicyNetworkSettings):
    tokenizer: str
    test_greedy: bool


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
        self.action_selector = MultinomialActionSelector(args)

    def networks(self) -> dict[str, nn.Module]:
        return {"agent": self.agent, "tokenizer": self.tokenizer}

    def init_hidden(self, batch_size: int) -> None:
        """There is no memory: the stacked observations are read from the batch."""

    def forward(self, ep_batch: EpisodeBatch, t: int, test_mode: bool = False) -> Tensor:
        n_stacked = self.settings.stacked_observations
        recent = ep_batch["obs"][:, max(0, t + 1 - n_stacked) : t + 1].transpose(1, 2)
        frames = F.pad(recent, (0, 0, n_stacked - recent.shape[2], 0))  # (B, N, S, O)
        # In imagination the actor only ever saw decoded tokens, so it gets the same here.
        frames = self.tokenizer.decode(self.tokenizer.encode(frames))
        return self.agent(frames, ep_batch["avail_actions"][:, t].bool()).exp()
