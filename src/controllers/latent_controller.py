"""MAMBA's and MATWM's controllers, which run the world model in order to act."""

from abc import abstractmethod
from types import SimpleNamespace
from typing import Any

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from ..components.action_selectors import MultinomialActionSelector
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..modules.agents.latent_actor import LatentActor
from ..modules.world_models.latent import LatentWorldModel
from ..modules.world_models.rssm.model import RSSM, RSSMSettings
from ..modules.world_models.storm.model import Storm, StormSettings
from ..utils.randomness import seeded_initialisation
from ..utils.settings import Settings
from .base import Controller


class ActingSettings(Settings):
    policy_width: PositiveInt
    test_greedy: bool


class MAMBAControllerSettings(RSSMSettings, ActingSettings):
    pass


class MATWMControllerSettings(StormSettings, ActingSettings):
    pass


class LatentController(Controller):
    settings_type: type[ActingSettings]

    def __init__(self, scheme: Scheme, groups: dict[str, int], args: SimpleNamespace) -> None:
        self.settings: Any = self.settings_type.from_args(args)
        self.layout = EntityLayout.flat(scheme["obs"]["vshape"], groups["agents"], args.n_actions)
        with seeded_initialisation(args.seed, "controller"):
            self.world_model, self.agent = self.build_networks()
        for network in self.networks().values():
            network.to(args.device).eval()
        self.action_selector = MultinomialActionSelector(args)

    @abstractmethod
    def build_networks(self) -> tuple[LatentWorldModel, LatentActor]: ...

    def networks(self) -> dict[str, nn.Module]:
        return {"agent": self.agent, "world_model": self.world_model}

    def init_hidden(self, batch_size: int) -> None:
        self.hidden_states = self.world_model.blank_memory(batch_size)

    @torch.no_grad()
    def forward(self, ep_batch: EpisodeBatch, t: int, test_mode: bool = False) -> Tensor:
        """A greedy test takes the likeliest latent too, and so needs no random stream."""
        greedy = test_mode and self.settings.test_greedy
        generator = None if greedy else self.action_selector.generator(test_mode)
        one_hot, obs = ep_batch["actions_onehot"], ep_batch["obs"][:, t]
        actions = one_hot[:, t - 1] if t else torch.zeros_like(one_hot[:, 0])
        self.hidden_states = self.world_model.observe(self.hidden_states, actions, obs, generator)
        state = self.world_model.start(self.hidden_states, n_steps=0)
        return self.agent(state.features, ep_batch["avail_actions"][:, t].bool()).probs


class MAMBAController(LatentController):
    """The agents communicate at every step, inside the model."""

    settings_type = MAMBAControllerSettings

    def build_networks(self) -> tuple[LatentWorldModel, LatentActor]:
        model = RSSM(self.layout, self.settings)
        sizes = (model.n_features, self.settings.policy_width, self.layout.n_actions)
        return model, LatentActor.shared(*sizes)


class MATWMController(LatentController):
    """Each agent acts on its own observations alone."""

    settings_type = MATWMControllerSettings

    def build_networks(self) -> tuple[LatentWorldModel, LatentActor]:
        model = Storm(self.layout, self.settings)
        sizes = (model.n_features, self.settings.policy_width, self.layout.n_actions)
        return model, LatentActor.separate(*sizes, self.layout.n_agents)
