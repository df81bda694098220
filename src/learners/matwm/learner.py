"""For every real step, MATWM updates its model on recent sequences, and then each agent."""

from types import SimpleNamespace
from typing import Any

from torch import Tensor

from ...components.segments import Segments
from ...components.streams import Stream
from ...controllers.latent_controller import MATWMController
from ...modules.critics.latent_critics import SeparateCritics
from ...utils.logging import Logger
from ...utils.randomness import seeded_initialisation
from ...utils.state import Stateful
from ..model_based.latent_imagination import roll_out
from ..model_based.latent_learner import LatentLearner
from ..model_based.streams import read_stream
from .policy_update import Reinforce
from .recent_sequences import recent_slots, with_blank_context
from .settings import MATWMSettings


class MATWMLearner(LatentLearner):
    """The agents share tensors for speed alone: nothing passes between their rollouts."""

    settings_type = MATWMSettings

    def __init__(
        self, mac: MATWMController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        settings = self.settings
        sizes = (settings.policy_width, mac.layout.n_agents, settings.two_hot_limit)
        with seeded_initialisation(args.seed, "critic"):
            critic = SeparateCritics(mac.world_model.n_features, *sizes)
        self.reinforce = Reinforce(mac.agent, critic.to(args.device), settings)

    def sample_stream(self, count: int) -> Stream:
        settings, generator = self.settings, self.generators["replay"]
        decay = 1 if self.from_data_alone else settings.replay_decay  # logs come in no order
        slots = recent_slots(len(self.replay), count, settings.segment_length, decay, generator)
        return with_blank_context(read_stream(self.replay, slots), self.imagination.context_steps)

    def sample_starts(self) -> Segments:
        count, n_past = self.settings.n_rollouts, self.imagination.context_steps
        return self.replay.sample(count, n_past, n_past, self.generators["replay"])

    def learn_in_imagination(self, starts: Segments) -> dict[str, Tensor]:
        episodes = self.imagination.episodes(starts, self.generators["imagination"])
        return self.reinforce.update(roll_out(episodes, self.mac.agent, self.settings.horizon))

    def _models(self) -> dict[str, Stateful]:
        return {
            "critic": self.reinforce.critic,
            "average_critic": self.reinforce.average_critic,
            "world_model_opt": self.world_model_optimiser,
            "agent_opt": self.reinforce.actor_optimiser,
            "critic_opt": self.reinforce.critic_optimiser,
        }
