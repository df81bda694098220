"""What MAMBA's and MATWM's learners share: a model that is also the controller's."""

from abc import abstractmethod
from types import SimpleNamespace
from typing import Any

import torch
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...components.streams import Stream
from ...controllers.latent_controller import LatentController
from ...data.sequence_replay import SequenceReplay
from ...modules.nn.optimiser import Optimiser
from ...modules.units import Units
from ...utils.logging import Logger
from ...utils.randomness import seeded_initialisation
from ...utils.settings import Fraction
from .latent_imagination import LatentImagination
from .learner import ModelBasedLearner
from .rounds import Phase, Rounds
from .settings import ModelBasedSettings


class LatentLearnerSettings(ModelBasedSettings):
    train_interval: PositiveInt | None
    world_model_updates: PositiveInt
    world_model_batch_size: PositiveInt
    world_model_lr: PositiveFloat
    world_model_grad_clip: PositiveFloat
    segment_length: PositiveInt
    policy_updates: PositiveInt
    policy_width: PositiveInt
    gamma: Fraction
    td_lambda: Fraction
    entropy_coef: NonNegativeFloat
    actor_lr: PositiveFloat
    critic_lr: PositiveFloat
    policy_grad_clip: PositiveFloat


class LatentLearner(ModelBasedLearner):
    random_streams = (*ModelBasedLearner.random_streams, "latents")
    imagination: LatentImagination

    def __init__(
        self, mac: LatentController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        settings = self.settings
        self.replay = SequenceReplay(settings.replay_capacity, 1, mac.layout, args.device)
        self.rounds = Rounds(
            settings.warmup_steps,
            settings.train_interval or 1,
            logger,
            settings.learner_log_interval,
        )
        units = getattr(args, "units", None) or Units()  # a stock EPyMARL converts nothing
        self.imagination = LatentImagination(mac.world_model, settings.horizon, units)
        self.world_model_optimiser = Optimiser.adam(
            mac.world_model.parameters(), settings.world_model_lr, settings.world_model_grad_clip
        )

    @abstractmethod
    def sample_stream(self, count: int) -> Stream:
        """`count` sequences for the model to learn from."""

    @abstractmethod
    def sample_starts(self) -> Any:
        """The real steps that one batch of rollouts goes on from."""

    @abstractmethod
    def learn_in_imagination(self, starts: Any) -> dict[str, Tensor]:
        """Train actor and critic on one batch of rollouts."""

    def train(self, batch: EpisodeBatch, t_env: int, episode_num: int) -> None:
        if not self.settings.train_interval:  # then of an episode's steps only one earns a round
            steps_seen = self.replay.steps_seen + int(batch["filled"][:, 1:].sum())
            self.rounds.pass_over(steps_seen - batch.batch_size)
        super().train(batch, t_env, episode_num)

    def phases(self) -> list[Phase]:
        return [
            Phase("world_model", self.update_world_model, self.settings.world_model_updates),
            Phase("policy", self.update_policy, self.settings.policy_updates),
        ]

    def update_world_model(self) -> dict[str, Tensor]:
        generator = self.generators["latents"]
        stream = self.sample_stream(self.settings.world_model_batch_size)
        seed = torch.randint(2**31, (), generator=generator, device=generator.device)
        with seeded_initialisation(int(seed), "dropout"):  # which takes no generator either
            return self.learn_from(stream, "world_model", self._fit_world_model)

    def update_policy(self) -> dict[str, Tensor]:
        stats = self.learn_from(self.sample_starts(), "policy", self.learn_in_imagination)
        scale = self.imagination.units.reward_scale
        return stats | {"imagined_return": stats["imagined_return"] * scale}

    def _fit_world_model(self, stream: Stream) -> dict[str, Tensor]:
        losses = self.mac.world_model.train().losses(stream, self.generators["latents"])
        self.mac.world_model.eval()
        self.world_model_optimiser.step(losses.total)
        return losses.stats
