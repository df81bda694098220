"""Small tensor functions."""

import torch
import torch.nn.functional as F
from torch import Tensor


def masked_mean(values: Tensor, weights: Tensor) -> Tensor:
    """The mean of `values` under broadcast `weights`; zero when every weight is zero."""
    weights = weights.expand_as(values)
    return (values * weights).sum() / weights.sum().clamp(min=1e-8)


def whiten(values: Tensor, weights: Tensor) -> Tensor:
    """Shift and scale to mean 0 and deviation 1 under `weights`."""
    values = values - masked_mean(values, weights)
    return values / (masked_mean(values.square(), weights).sqrt() + 1e-6)


def symlog(values: Tensor) -> Tensor:
    return values.sign() * values.abs().log1p()


def symexp(values: Tensor) -> Tensor:
    return values.sign() * values.abs().expm1()


def squash(values: Tensor) -> Tensor:
    """Leave [-1, 1] as it is and grow logarithmically outside, so features of any scale fit."""
    within = values.clamp(-1, 1)
    return within.addcmul(within, values.abs().clamp_(min=1).log_())


def unsquash(values: Tensor) -> Tensor:
    return values.clamp(-1, 1) * (values.abs().clamp(min=1) - 1).exp()


def squashed_columns(obs: Tensor, columns: Tensor) -> Tensor:
    """(B, O), (K, W) -> (K, W, B). The index O is padding, and picks a zero."""
    by_column = F.pad(squash(obs).T, (0, 0, 0, 1)).contiguous()
    return by_column.index_select(0, columns.flatten()).unflatten(0, columns.shape)


def two_hot(values: Tensor, bins: Tensor) -> Tensor:
    """Weights on the two nearest rising `bins`, whose mean is the value: (...) -> (..., C)."""
    values = values.clamp(bins[0], bins[-1]).unsqueeze(-1)
    above = torch.searchsorted(bins, values.contiguous()).clamp(1, len(bins) - 1)
    below = above - 1
    share_above = (values - bins[below]) / (bins[above] - bins[below])
    weights = values.new_zeros((*values.shape[:-1], len(bins)))
    return weights.scatter(-1, below, 1 - share_above).scatter(-1, above, share_above)
