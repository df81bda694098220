"""Running statistics. The module keeps EPyMARL's spelling, since learners import it by name."""

from typing import Any

import torch
from torch import Tensor


class RunningMeanStd:
    """Mean and variance per column of all that was seen, from a prior of weight `epsilon`."""

    def __init__(
        self, epsilon: float = 1e-4, shape: tuple[int, ...] = (), device: str = "cpu"
    ) -> None:
        self.mean = torch.zeros(shape, device=device)
        self.var = torch.ones(shape, device=device)
        self.count = epsilon

    def update(self, arr: Tensor) -> None:
        """Take in (..., columns). A batch counts with its sample variance, as in EPyMARL."""
        rows = arr.reshape(-1, arr.shape[-1])
        self.count += len(rows)
        share = len(rows) / self.count
        gap = rows.mean(0) - self.mean
        spread = rows.var(0, correction=min(1, len(rows) - 1))
        self.mean = self.mean + share * gap
        self.var = (1 - share) * self.var + share * spread + share * (1 - share) * gap.square()

    def state_dict(self) -> dict[str, Any]:
        return {"mean": self.mean, "var": self.var, "count": self.count}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.mean, self.var = state["mean"].to(self.mean), state["var"].to(self.var)
        self.count = state["count"]
