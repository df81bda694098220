"""Attention. Queries, keys, values and results are (sequences, positions, heads, D / heads).

A GPU gets torch's fused kernel. On a CPU that kernel is slow in bfloat16, and slower still when a
rollout asks it for one position at a time, so both cases have a path of their own.
"""

from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from numba import njit
from numpy.typing import NDArray
from torch import Tensor


def attend(queries: Tensor, keys: Tensor, values: Tensor, causal: bool) -> Tensor:
    if not (queries.is_cpu and queries.dtype == torch.bfloat16):
        return _fused(queries, keys, values, is_causal=causal)
    n_sequences, length, _, width = queries.shape
    queries, keys, values = (x.transpose(1, 2).flatten(0, 1) for x in (queries, keys, values))
    mask = queries.new_full((length, length), -torch.inf if causal else 0).triu(1)
    weights = torch.baddbmm(mask, queries, keys.mT, alpha=width**-0.5).softmax(-1)
    return (weights @ values).unflatten(0, (n_sequences, -1)).transpose(1, 2)


@torch.no_grad()
def attend_to_cache(queries: Tensor, keys: Tensor, values: Tensor, length: int) -> Tensor:
    """Causal, for the last of the first `length` positions."""
    n_new = queries.shape[1]
    if not queries.is_cpu or torch.compiler.is_compiling():
        visible = queries.new_ones((n_new, length), dtype=torch.bool).tril(length - n_new)
        mask = visible if n_new > 1 else None
        return _fused(queries, keys[:, :length], values[:, :length], attn_mask=mask)
    scores = torch.from_numpy(_score(_array(queries.float().contiguous()), _array(keys), length))
    return torch.from_numpy(_pool(scores.softmax(-1).numpy(), _array(values)))


def _fused(*parts: Tensor, **options: Any) -> Tensor:
    queries, keys, values = (part.transpose(1, 2) for part in parts)
    return F.scaled_dot_product_attention(queries, keys, values, **options).transpose(1, 2)


def _array(tensor: Tensor) -> NDArray[Any]:
    """numpy has no bfloat16, so that is passed as its bits."""
    return (tensor.view(torch.uint16) if tensor.dtype == torch.bfloat16 else tensor).numpy()


@njit
def _widen(number: Any) -> Any:
    """A bfloat16 is the upper half of a float32."""
    if isinstance(number, np.uint16):
        return np.uint32(number << 16).view(np.float32)
    return number


@njit(fastmath={"reassoc", "contract"}, cache=True)
def _score(queries: NDArray[np.float32], keys: NDArray[Any], length: int) -> NDArray[np.float32]:
    """-> (sequences, new positions, heads, length)"""
    n_sequences, n_new, n_heads, width = queries.shape
    scores = np.full((n_sequences, n_new, n_heads, length), -np.inf, np.float32)
    scale = np.float32(width**-0.5)
    for row in range(n_sequences):
        for position in range(length):
            for new in range(max(0, position + n_new - length), n_new):
                for head in range(n_heads):
                    score = np.float32(0)
                    for i in range(width):
                        score += queries[row, new, head, i] * _widen(keys[row, position, head, i])
                    scores[row, new, head, position] = scale * score
    return scores


@njit(fastmath={"reassoc", "contract"}, cache=True)
def _pool(weights: NDArray[np.float32], values: NDArray[Any]) -> NDArray[np.float32]:
    (n_sequences, n_new, n_heads, length), width = weights.shape, values.shape[-1]
    pooled = np.zeros((n_sequences, n_new, n_heads, width), np.float32)
    for row in range(n_sequences):
        for position in range(length):
            for new in range(n_new):
                for head in range(n_heads):
                    weight = weights[row, new, head, position]
                    for i in range(width):
                        pooled[row, new, head, i] += weight * _widen(values[row, position, head, i])
    return pooled
