"""Critics for model-free learners, chosen by `critic_type` and built as `(scheme, args)`."""

from collections.abc import Callable

from torch import nn

from .value_critics import CentralVCritic, IndependentCritic

REGISTRY: dict[str, Callable[..., nn.Module]] = {
    "ac_critic": IndependentCritic,
    "cv_critic": CentralVCritic,
}
