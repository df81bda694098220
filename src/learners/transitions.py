"""The steps of a batch of episodes, as model-free learners read them."""

from typing import NamedTuple, Self

from torch import Tensor

from ..components.episode_buffer import EpisodeBatch


class Transitions(NamedTuple):
    """T counts steps here, which is one fewer than the batch's slots."""

    actions: Tensor  # (B, T, N, 1)
    rewards: Tensor  # (B, T, 1), or (B, T, N) without a common reward
    terminated: Tensor  # (B, T, 1)
    mask: Tensor  # (B, T, 1): 1 for a step that was played, 0 for padding

    @classmethod
    def of(cls, batch: EpisodeBatch) -> Self:
        return cls(
            batch["actions"][:, :-1],
            batch["reward"][:, :-1],
            batch["terminated"][:, :-1].float(),
            batch["filled"][:, 1:].float(),
        )
