"""Brings rewards and returns to unit scale by their running statistics."""

from typing import Any

import torch
from torch import Tensor

from ..components.standarize_stream import RunningMeanStd

LARGEST_SCALED_REWARD = 10
SMALLEST_VARIANCE = 1e-8


class Standardiser(RunningMeanStd):
    """Subtracts the mean and divides by the deviation. All tensors are (B, T, columns)."""

    def __init__(self, n_columns: int, device: str, counts_padding: bool) -> None:
        super().__init__(shape=(n_columns,), device=device)
        self.counts_padding = counts_padding

    def standardise(self, values: Tensor, mask: Tensor) -> Tensor:
        """`values` join the statistics first."""
        self.update(values if self.counts_padding else values[mask[..., 0].bool()])
        return (values - self.mean) / self._deviation()

    def restore(self, values: Tensor) -> Tensor:
        return values * self._deviation() + self.mean

    def _deviation(self) -> Tensor:
        return self.var.clamp(min=SMALLEST_VARIANCE).sqrt()


class RewardScaler(RunningMeanStd):
    """Only divides: subtracting a mean would pay, or charge, for each step of an episode."""

    def __init__(self, n_columns: int, device: str) -> None:
        super().__init__(shape=(n_columns,), device=device)
        self.largest = torch.zeros(n_columns, device=device)

    def standardise(self, values: Tensor, mask: Tensor) -> Tensor:
        played = values[mask[..., 0].bool()]
        self.update(played)
        self.largest = torch.maximum(self.largest, played.abs().amax(0))
        mean_square = (self.var + self.mean.square()).clamp(min=SMALLEST_VARIANCE)
        # The floor keeps the first reward of a sparse task from becoming enormous.
        return values / torch.maximum(mean_square.sqrt(), self.largest / LARGEST_SCALED_REWARD)

    def state_dict(self) -> dict[str, Any]:
        return {**super().state_dict(), "largest": self.largest}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.largest = state.get("largest", self.largest).to(self.largest)
