"""The keys of MAMBA's learner."""

from typing import Literal

from pydantic import (
    Field,
    NonNegativeFloat,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)

from ...utils.settings import Fraction
from ..model_based.latent_learner import LatentLearnerSettings


class MAMBASettings(LatentLearnerSettings):
    mac: Literal["mamba_mac"]
    horizon: int = Field(ge=2)
    ppo_epochs: PositiveInt
    ppo_minibatch_size: PositiveInt
    eps_clip: PositiveFloat
    entropy_decay: Fraction
    actor_weight_decay: NonNegativeFloat
    transformer_heads: PositiveInt

    @field_validator("transformer_heads")
    @classmethod
    def _heads_divide_the_critic(cls, n_heads: int, info: ValidationInfo) -> int:
        if info.data.get("policy_width", n_heads) % n_heads:
            raise ValueError("it must divide policy_width")
        return n_heads
