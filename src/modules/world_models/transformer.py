"""The causal transformer that every agent runs over its own history, and its key-value cache."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import mlp


@dataclass
class KeyValueCache:
    entries: Tensor  # (layers, 2, sequences, heads, positions, D / heads), allocated once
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

    def forward(self, inputs: Tensor, cached: Tensor | None = None, dropout: float = 0) -> Tensor:
        """(sequences, positions, D) -> the same.

        `cached` holds the keys and values of earlier positions and ends with room for these.
        """
        projected = self.query_key_value(self.attention_norm(inputs))
        projected = projected.unflatten(-1, (3, self.n_heads, -1)).permute(2, 0, 3, 1, 4)
        queries, keys, values = projected
        if cached is None:
            attended = F.scaled_dot_product_attention(queries, keys, values, is_causal=self.causal)
        else:
            n_new, n_all = inputs.shape[1], cached.shape[-2]
            cached[..., -n_new:, :] = projected[1:]
            visible = inputs.new_ones((n_new, n_all), dtype=torch.bool).tril(n_all - n_new)
            attended = F.scaled_dot_product_attention(queries, cached[0], cached[1], visible)
        attended = self.attention_output(attended.transpose(1, 2).flatten(2))
        inputs = inputs + F.dropout(attended, dropout)
        return inputs + F.dropout(self.feed_forward(inputs), dropout)


class CausalTransformer(nn.Module):
    """Dropout acts only without a cache: in training, and never in a rollout."""

    def __init__(
        self, width: int, n_layers: int, n_heads: int, n_positions: int, ratio: int, dropout: float
    ) -> None:
        super().__init__()
        self.n_heads, self.dropout = n_heads, dropout
        self.positions = nn.Parameter(0.02 * torch.randn(n_positions, width))
        self.blocks = nn.ModuleList(Block(width, n_heads, True, ratio) for _ in range(n_layers))
        self.norm = nn.LayerNorm(width)

    def empty_cache(self, n_sequences: int, n_positions: int) -> KeyValueCache:
        width, device = self.positions.shape[1], self.positions.device.type
        shape = (len(self.blocks), 2, n_sequences, self.n_heads, n_positions, width // self.n_heads)
        # In any other type than autocast's, the whole cache would be converted at every pass.
        dtype = torch.bfloat16 if device != "meta" and torch.is_autocast_enabled(device) else None
        return KeyValueCache(self.positions.new_empty(shape, dtype=dtype))

    def forward(self, inputs: Tensor, cache: KeyValueCache | None = None) -> Tensor:
        """(sequences, positions, D) -> the same. With a cache, the inputs follow those in it."""
        start = cache.length if cache else 0
        stop = start + inputs.shape[1]
        if stop > len(self.positions):
            raise ValueError(f"The transformer has only {len(self.positions)} positions.")
        dropout = 0 if cache else self.dropout
        hidden = F.dropout(inputs + self.positions[start:stop], dropout)
        for layer, block in enumerate(self.blocks):
            hidden = block(hidden, cache.entries[layer, ..., :stop, :] if cache else None, dropout)
        if cache:
            cache.length = stop
        return self.norm(hidden)
