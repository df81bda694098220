"""The keys of MATWM's learner."""

from typing import Literal

from pydantic import Field

from ...modules.nn.layers import TwoHotLimit
from ...utils.settings import Fraction
from ..model_based.latent_learner import LatentLearnerSettings


class MATWMSettings(LatentLearnerSettings):
    mac: Literal["matwm_mac"]
    replay_decay: float = Field(gt=0, le=1)
    critic_averaging: Fraction
    two_hot_limit: TwoHotLimit
