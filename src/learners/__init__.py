"""Learners, chosen by `learner` and built as `(mac, scheme, logger, args)`."""

from collections.abc import Callable
from typing import Any

from .actor_critic_learner import ActorCriticLearner
from .mact.cloning import CloningLearner
from .mact.learner import MACTLearner
from .mact.real_ppo import RealPPOLearner
from .mamba.learner import MAMBALearner
from .matwm.learner import MATWMLearner
from .mbvd_learner import MBVDLearner
from .ppo_learner import PPOLearner
from .q_learner import QLearner

REGISTRY: dict[str, Callable[..., Any]] = {
    "mact_learner": MACTLearner,
    "mamba_learner": MAMBALearner,
    "matwm_learner": MATWMLearner,
    "mbvd_learner": MBVDLearner,
    "real_ppo_learner": RealPPOLearner,
    "cloning_learner": CloningLearner,
    "q_learner": QLearner,
    "ppo_learner": PPOLearner,
    "actor_critic_learner": ActorCriticLearner,
}
