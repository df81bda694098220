"""After each episode, MAMBA fits its model and then imagines from every state of a batch."""

from math import ceil
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ...components.streams import Stream
from ...controllers.latent_controller import MAMBAController
from ...modules.critics.latent_critics import AttentionCritic
from ...modules.world_models.rssm.model import State
from ...utils.logging import Logger
from ...utils.randomness import seeded_initialisation
from ...utils.state import Stateful
from ..model_based.latent_imagination import LatentEpisodes, LatentRollouts, roll_out
from ..model_based.latent_learner import LatentLearner
from ..model_based.streams import read_stream
from .absorbing import with_absorbing_states
from .policy_update import AgentwisePPO
from .settings import MAMBASettings


class MAMBALearner(LatentLearner):
    """`segment_length` and `horizon` count as its authors do: see `sample_stream` and `imagine`."""

    settings_type = MAMBASettings
    random_streams = (*LatentLearner.random_streams, "minibatches")

    def __init__(
        self, mac: MAMBAController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        settings = self.settings
        sizes = (settings.policy_width, mac.layout.n_agents, settings.transformer_heads)
        with seeded_initialisation(args.seed, "critic"):
            critic = AttentionCritic(mac.world_model.n_features, *sizes)
        self.ppo = AgentwisePPO(mac.agent, critic.to(args.device), settings)

    def sample_stream(self, count: int) -> Stream:
        """Of a segment's first step only the action is kept, in the slot that it led to."""
        generator, device = self.generators["replay"], self.replay.device
        starts = torch.randint(len(self.replay), (count, 1), generator=generator, device=device)
        slots = starts + torch.arange(self.settings.segment_length - 1, device=device)
        return with_absorbing_states(read_stream(self.replay, slots), generator)

    def sample_starts(self) -> Stream:
        settings = self.settings
        return self.sample_stream(ceil(settings.n_rollouts / (settings.segment_length - 2)))

    def learn_in_imagination(self, starts: Stream) -> dict[str, Tensor]:
        return self.ppo.update(self.imagine(starts), self.generators["minibatches"])

    @torch.no_grad()
    def imagine(self, stream: Stream) -> LatentRollouts:
        """From every slot but a sequence's last. The last of `horizon` states only bootstraps."""
        settings, generator = self.settings, self.generators["imagination"]
        states, _ = self.mac.world_model.filter(stream, generator)
        starts = State(*(part[:, :-1].flatten(0, 1)[: settings.n_rollouts] for part in states))
        episodes = LatentEpisodes(self.mac.world_model, starts, generator)
        return roll_out(episodes, self.mac.agent, settings.horizon - 1)

    def _models(self) -> dict[str, Stateful]:
        return {
            "critic": self.ppo.critic,
            "entropy_schedule": self.ppo,
            "world_model_opt": self.world_model_optimiser,
            "agent_opt": self.ppo.actor_optimiser,
            "critic_opt": self.ppo.critic_optimiser,
        }
