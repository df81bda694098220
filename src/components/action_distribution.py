"""What a policy returns."""

import torch
from torch import Tensor

from ..utils.randomness import sample_index

UNAVAILABLE = -1e9  # a logit. It is finite, so that such an action adds 0 and not NaN to an entropy


def has_choice(avail_actions: Tensor, n_parts: int = 1) -> Tensor:
    """(..., A) -> (...). False for an agent with one action, such as a dead one."""
    return avail_actions.sum(-1) > n_parts


class ActionDistribution:
    """A choice among the available actions, or an independent one for each part of an action.

    Both arguments are (..., A), and results are (...). torch's own `Categorical` takes no
    generator, and knows nothing of masks.
    """

    def __init__(self, logits: Tensor, avail_actions: Tensor, n_parts: int = 1) -> None:
        self.avail_actions, self.n_parts = avail_actions, n_parts
        logits = logits.masked_fill(~avail_actions, UNAVAILABLE)
        self.log_probs = self._by_part(logits).log_softmax(-1).flatten(-2)

    @property
    def probs(self) -> Tensor:
        return self.log_probs.exp()

    @property
    def has_choice(self) -> Tensor:
        return has_choice(self.avail_actions, self.n_parts)

    def sample(self, generator: torch.Generator) -> Tensor:
        """(...), or (..., P) if there are several parts."""
        return sample_index(self._by_part(self.probs), generator)[..., 0].squeeze(-1)

    def log_prob(self, actions: Tensor) -> Tensor:
        choices = actions.view(*self.log_probs.shape[:-1], self.n_parts, 1)
        return self._by_part(self.log_probs).gather(-1, choices).sum((-2, -1))

    def entropy(self) -> Tensor:
        return -(self.probs * self.log_probs).sum(-1)

    def divergence_from(self, other: "ActionDistribution") -> Tensor:
        """KL(this ‖ `other`), which is large if this takes an action that `other` does not."""
        return (self.probs * (self.log_probs - other.log_probs)).sum(-1)

    def divergence_from_uniform(self) -> Tensor:
        """KL(uniform over the available actions ‖ this).

        Entropy's gradient vanishes with an action's probability, so under an entropy bonus a
        discarded action is never tried again. This one's does not.
        """
        n_choices = self._by_part(self.avail_actions).sum(-1).clamp(min=1)
        total = self._by_part(self.log_probs * self.avail_actions).sum(-1)
        return -(total / n_choices + n_choices.log()).sum(-1)

    def _by_part(self, values: Tensor) -> Tensor:
        return values.unflatten(-1, (self.n_parts, -1))
