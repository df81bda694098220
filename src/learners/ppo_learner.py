"""PPO: MAPPO, or with the independent critic IPPO."""

from types import SimpleNamespace
from typing import Any

import torch
from pydantic import PositiveFloat, PositiveInt, ValidationInfo, field_validator
from torch import Tensor

from ..components.episode_buffer import EpisodeBatch
from ..utils.logging import Logger
from ..utils.randomness import make_generator
from ..utils.rl_utils import clipped_surrogate
from ..utils.state import Stateful
from .actor_critic_learner import ActorCriticLearner, ActorCriticSettings, Estimates
from .model_free import Report
from .transitions import Transitions


class PPOLearnerSettings(ActorCriticSettings):
    batch_size: PositiveInt
    epochs: PositiveInt
    minibatches: PositiveInt
    eps_clip: PositiveFloat
    value_clip: PositiveFloat | None
    recompute_advantages: bool

    @field_validator("minibatches")
    @classmethod
    def _each_has_an_episode(cls, count: int, info: ValidationInfo) -> int:
        if count > info.data.get("batch_size", count):
            raise ValueError("minibatches hold whole episodes, so it cannot exceed batch_size")
        return count


class PPOLearner(ActorCriticLearner):
    settings_type = PPOLearnerSettings

    def __init__(
        self, mac: Any, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        self.generator = make_generator(args.seed, "minibatches")

    def update(self, batch: EpisodeBatch, steps: Transitions) -> Report:
        with torch.no_grad():
            _, old_log_probs = self.policy(batch)
        for epoch in range(self.settings.epochs):
            if epoch == 0 or self.settings.recompute_advantages:
                estimates = self.estimate(batch, steps)
            order = torch.randperm(batch.batch_size, generator=self.generator)
            for episodes in order.tensor_split(self.settings.minibatches):
                part = Estimates(*(field[episodes] for field in estimates))
                report = self.descend(batch[episodes], part, old_log_probs[episodes])
        return report

    def value_losses(self, values: Tensor, estimates: Estimates) -> Tensor:
        losses = super().value_losses(values, estimates)
        if clip := self.settings.value_clip:
            held_back = values.clamp(estimates.values - clip, estimates.values + clip)
            return torch.maximum(losses, super().value_losses(held_back, estimates))
        return losses

    def objective(self, log_probs: Tensor, old_log_probs: Tensor, advantages: Tensor) -> Tensor:
        return clipped_surrogate(log_probs - old_log_probs, advantages, self.settings.eps_clip)

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        return {**super()._parts(), "minibatches": self.generator}
