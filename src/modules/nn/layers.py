"""Layers that several networks share."""

from math import ceil, log1p
from typing import Annotated

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor, nn

from ...utils.maths import symexp, symlog, two_hot

FINE_LIMIT = 1095  # symexp(7), rounded down
TwoHotLimit = Annotated[int, Field(ge=FINE_LIMIT, le=10**15)]
# Deviations of learnt embeddings at the start.
STRONG_EMBEDDING = 0.5  # as large as the features beside it, for what must be told apart at once
FAINT_EMBEDDING = 0.02  # too small to disturb them until it has been learnt


class ReadOut(nn.Linear):
    """A last layer, which starts at zero."""

    is_hidden = False

    def __init__(self, n_inputs: int, n_outputs: int) -> None:
        super().__init__(n_inputs, n_outputs)
        nn.init.zeros_(self.weight)
        nn.init.zeros_(self.bias)


def mlp(n_inputs: int, width: int, n_outputs: int, start_at_zero: bool = False) -> nn.Sequential:
    """One hidden layer."""
    output = (ReadOut if start_at_zero else nn.Linear)(width, n_outputs)
    return nn.Sequential(nn.Linear(n_inputs, width), nn.ReLU(), output)


@torch.no_grad()
def follow(average: nn.Module, latest: nn.Module, decay: float) -> None:
    """One step of a moving average of weights."""
    for mean, weight in zip(average.parameters(), latest.parameters(), strict=True):
        mean.lerp_(weight, 1 - decay)


class TwoHotHead(nn.Module):
    """Predicts a scalar as a distribution over bins. Its mean is unbiased by rare, large values."""

    bins: Tensor

    def __init__(self, width: int, limit: float = FINE_LIMIT) -> None:
        """Its bins reach ±`limit`. Past `FINE_LIMIT` they are four times as far apart."""
        super().__init__()
        coarse = 8 + torch.arange(max(0, ceil(log1p(limit) - 7)))
        symlog_bins = torch.cat([-coarse.flip(0), torch.linspace(-7, 7, 57), coarse])
        self.register_buffer("bins", symexp(symlog_bins), persistent=False)
        self.logits = ReadOut(width, len(symlog_bins))
        # Far bins start improbable; otherwise their left-over mass would swamp the mean.
        self.logits.bias.data = -2 * symlog_bins.abs()

    def forward(self, features: Tensor) -> Tensor:
        """(..., D) -> (...)"""
        return (self.logits(features).float().softmax(-1) * self.bins).sum(-1)

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        """(..., D) and targets that broadcast to (...) -> (...)"""
        log_probs = self.logits(features).float().log_softmax(-1)
        return -(two_hot(targets, self.bins) * log_probs).sum(-1)


class SymlogHead(nn.Module):
    """Regresses the symlog of a scalar, as the paper does. Same interface as `TwoHotHead`."""

    def __init__(self, width: int, robust: bool, squashed: bool = True) -> None:
        super().__init__()
        self.output = nn.Linear(width, 1)
        self.distance = F.smooth_l1_loss if robust else F.mse_loss
        self.squashed = squashed

    def forward(self, features: Tensor) -> Tensor:
        predicted = self.output(features).float().squeeze(-1)
        return symexp(predicted) if self.squashed else predicted

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        predicted = self.output(features).float().squeeze(-1)
        targets = symlog(targets) if self.squashed else targets
        return self.distance(predicted, targets.expand_as(predicted), reduction="none")
