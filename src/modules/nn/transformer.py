"""A transformer block, a causal stack of them, and its cache. Here B counts sequences."""

from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from .layers import FAINT_EMBEDDING, mlp


@dataclass
class KeyValueCache:
    entries: Tensor  # (layers, 2, B, heads, positions, D / heads), allocated once
    length: int = 0


class Block(nn.Module):
    """Pre-norm self-attention, then a feed-forward layer."""

    def __init__(self, width: int, n_heads: int, causal: bool, ratio: int = 2) -> None:
        super().__init__()
        self.n_heads, self.causal = n_heads, causal
        self.attention_norm = nn.LayerNorm(width)
        self.query_key_value = nn.Linear(width, 3 * width)
        self.attention_output = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, ratio * width, width))

    def forward(
        self, inputs: Tensor, dropout: float = 0, cached: Tensor | None = None, start: int = 0
    ) -> Tensor:
        """(B, positions, D) -> the same. The inputs go into `cached` from `start` on."""
        projected = self.query_key_value(self.attention_norm(inputs))
        queries, keys, values = projected.unflatten(-1, (3, self.n_heads, -1)).unbind(2)
        queries, keys, values = (part.transpose(1, 2) for part in (queries, keys, values))
        if cached is None:
            attended = F.scaled_dot_product_attention(queries, keys, values, is_causal=self.causal)
        else:
            n_new, stop = inputs.shape[1], start + inputs.shape[1]
            cached[0, :, :, start:stop], cached[1, :, :, start:stop] = keys, values
            mask = inputs.new_ones((n_new, stop)).tril(start).bool() if n_new > 1 else None
            keys, values = cached[:, :, :, :stop].unbind()
            attended = F.scaled_dot_product_attention(queries, keys, values, mask)
        attended = self.attention_output(attended.transpose(1, 2).flatten(2))
        inputs = inputs + F.dropout(attended, dropout)
        return inputs + F.dropout(self.feed_forward(inputs.flatten(0, 1)), dropout).view_as(inputs)


class CausalTransformer(nn.Module):
    """Dropout acts in training mode, and never with a cache: a rollout is not training."""

    def __init__(
        self, width: int, n_layers: int, n_heads: int, n_positions: int, ratio: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout, self.n_heads = dropout, n_heads
        self.positions = nn.Parameter(FAINT_EMBEDDING * torch.randn(n_positions, width))
        self.blocks = nn.ModuleList(Block(width, n_heads, True, ratio) for _ in range(n_layers))
        self.norm = nn.LayerNorm(width)

    def empty_cache(self, n_sequences: int, n_positions: int) -> KeyValueCache:
        width = self.positions.shape[1] // self.n_heads
        shape = (len(self.blocks), 2, n_sequences, self.n_heads, n_positions, width)
        return KeyValueCache(self.positions.new_empty(shape, dtype=self._working_type()))

    def forward(self, inputs: Tensor, cache: KeyValueCache | None = None) -> Tensor:
        """(B, positions, D) -> the same. With a cache, the inputs follow those in it."""
        start = cache.length if cache else 0
        stop = start + inputs.shape[1]
        if stop > len(self.positions):
            raise ValueError(f"The transformer has only {len(self.positions)} positions.")
        dropout = self.dropout if self.training and not cache else 0
        hidden = F.dropout((inputs + self.positions[start:stop]).to(self._working_type()), dropout)
        for layer, block in enumerate(self.blocks):
            if cache:  # never as compiled, which copies the whole cache in order to write to it
                hidden = block.forward(hidden, cached=cache.entries[layer], start=start)
            else:
                hidden = block(hidden, dropout)
        if cache:
            cache.length = stop
        return self.norm(hidden)

    def _working_type(self) -> torch.dtype:
        """Autocast's, since in any other the cache and each layer's input would be converted."""
        device = self.positions.device.type
        halved = device != "meta" and torch.is_autocast_enabled(device)
        return torch.bfloat16 if halved else torch.float32


def compile_each(*parts: nn.Module, **options: Any) -> None:
    """One by one, with free sizes: a single graph then serves every layer and length."""
    for part in parts:
        part.compile(dynamic=True, **options)
