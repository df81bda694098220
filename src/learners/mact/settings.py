"""The keys of MACT's learner, and those that its baselines share."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt, field_validator

from ...modules import critics
from ...utils.settings import Fraction, Settings, TaskSize
from ..model_based.policy_update import PPOSettings
from ..model_based.settings import ModelBasedSettings


class TokenizerTrainingSettings(Settings):
    tokenizer_updates: PositiveInt
    tokenizer_batch_size: PositiveInt
    tokenizer_lr: PositiveFloat
    tokenizer_grad_clip: PositiveFloat


class TeamPPOSettings(PPOSettings):
    critic_type: str = "team_critic"  # a copy of an earlier mact.yaml has no such key

    @field_validator("critic_type")
    @classmethod
    def _reads_the_actors_inputs(cls, name: str) -> str:
        if not hasattr(critics.REGISTRY.get(name), "loss"):
            raise ValueError("MACT needs one that reads the actor's inputs, as team_critic does")
        return name


class MACTSettings(ModelBasedSettings, TokenizerTrainingSettings, TeamPPOSettings):
    world_model: str
    t_max: int
    precision: Literal["auto", "float32", "bfloat16"]
    replay_recency: float = Field(ge=1)
    train_interval: PositiveInt | None
    world_model_updates: PositiveInt
    world_model_batch_size: PositiveInt
    world_model_lr: PositiveFloat
    world_model_muon_lr: PositiveFloat | None
    world_model_grad_clip: PositiveFloat
    weight_decay: NonNegativeFloat
    world_model_averaging: float = Field(ge=0, lt=1)
    policy_updates: PositiveInt
    # A copy of an earlier mact.yaml lacks these.
    event_share: Fraction = 0.0
    behaviour_kl_coef: NonNegativeFloat = 0.0
    disagreement_coef: NonNegativeFloat = 0.0
    settle_after: PositiveInt | None = None

    def steps_between_rounds(self, n_agents: int, obs_size: int) -> int:
        """Unless it is set, it grows as a round's cost does: large teams take no longer a step."""
        return self.train_interval or max(200, 100 + n_agents * obs_size // 4)

    def derived_values(self, task: TaskSize) -> dict[str, Any]:
        return {"train_interval": self.steps_between_rounds(task.n_agents, task.obs_shape)}
