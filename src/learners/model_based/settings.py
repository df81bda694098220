"""The keys of every world-model learner."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationInfo, field_validator

from ...utils.settings import Settings


class ModelBasedSettings(Settings):
    replay_capacity: int = Field(ge=2)
    warmup_steps: NonNegativeInt
    n_rollouts: PositiveInt
    horizon: PositiveInt
    learner_log_interval: NonNegativeInt
    common_reward: Literal[True]
    batch_size_run: PositiveInt
    buffer_size: int
    batch_size: int
    updates_per_iteration: Literal[1] = 1  # a stock EPyMARL has no such key, and calls train once

    @field_validator("buffer_size", "batch_size")
    @classmethod
    def _each_episode_arrives_once(cls, size: int, info: ValidationInfo) -> int:
        if size != info.data.get("batch_size_run", size):
            raise ValueError(
                "a world-model learner needs it equal to batch_size_run, so that it sees each "
                "episode once. Its own sizes are replay_capacity and world_model_batch_size"
            )
        return size
