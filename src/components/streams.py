"""What MAMBA's and MATWM's models learn from."""

from typing import NamedTuple

from torch import Tensor


class Stream(NamedTuple):
    """Consecutive slots of the replay, which run on from one episode into the next.

    A slot holds what was seen, and the step that led there. Where an episode begins there was no
    such step, and `actions`, `rewards` and `continues` are zero.
    """

    obs: Tensor  # (B, T, N, O)
    avail_actions: Tensor  # (B, T, N, A) bool
    actions: Tensor  # (B, T, N, A) one-hot
    rewards: Tensor  # (B, T)
    continues: Tensor  # (B, T) bool
    begins: Tensor  # (B, T) bool

    @property
    def has_ended(self) -> Tensor:
        """The slots that follow a true end of the task: (B, T)."""
        return ~self.continues & ~self.begins
