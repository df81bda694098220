"""The causal transformer that every agent runs over its own history, and its cache."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import mlp

# A CPU takes sequences in groups of about this many numbers, whose activations stay in its cache.
CPU_GROUP_SIZE = 2**18


@dataclass
class KeyValueCache:
    entries: Tensor  # (layers, sequences, positions, D), allocated once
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

        `cached` holds what attention read at earlier positions and ends with room for these.
        """
        normed = self.attention_norm(inputs)
        attended = self._attend(normed) if cached is None else self._attend_to(cached, normed)
        inputs = inputs + drop(self.attention_output(attended.flatten(2)), dropout)
        return inputs + drop(self.feed_forward(inputs.flatten(0, 1)), dropout).view_as(inputs)

    def _attend(self, normed: Tensor) -> Tensor:
        """(sequences, positions, D) -> (sequences, positions, heads, D / heads)"""
        projected = self.query_key_value(normed).unflatten(-1, (3, self.n_heads, -1))
        queries, keys, values = (part.transpose(1, 2) for part in projected.unbind(2))
        attended = F.scaled_dot_product_attention(queries, keys, values, is_causal=self.causal)
        return attended.transpose(1, 2)

    def _attend_to(self, cached: Tensor, normed: Tensor) -> Tensor:
        """The same result without keys and values, which would be twice the size of `cached`.

        Reading the cache is what a rollout waits for. So the key projection is applied to the
        queries, and the value projection to what each head has pooled.
        """
        (n_sequences, n_new, width), n_all = normed.shape, cached.shape[1]
        cached[:, -n_new:] = normed
        weights = self.query_key_value.weight.view(3, self.n_heads, -1, width)
        biases = self.query_key_value.bias.view(3, self.n_heads, -1)
        queries = F.linear(normed, weights[0].flatten(0, 1), biases[0].flatten())
        probes = torch.einsum("snhd,hdw->shnw", queries.unflatten(-1, biases.shape[1:]), weights[1])
        visible = normed.new_ones((n_new, n_all), dtype=torch.bool).tril(n_all - n_new)
        pooled = F.scaled_dot_product_attention(
            probes.reshape(n_sequences, 1, -1, width),
            cached[:, None],
            cached[:, None],
            visible.repeat(self.n_heads, 1) if n_new > 1 else None,
            scale=biases.shape[-1] ** -0.5,
        )
        return torch.einsum("shnw,hdw->snhd", pooled.view(probes.shape), weights[2]) + biases[2]


def drop(values: Tensor, share: float) -> Tensor:
    """Dropout that keeps its mask as bytes. On a CPU, `F.dropout` keeps it as floats."""
    return torch.native_dropout(values, share, True)[0] if share else values


class CausalTransformer(nn.Module):
    """Dropout acts only without a cache: in training, and never in a rollout."""

    def __init__(
        self, width: int, n_layers: int, n_heads: int, n_positions: int, ratio: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout = dropout
        self.positions = nn.Parameter(0.02 * torch.randn(n_positions, width))
        self.blocks = nn.ModuleList(Block(width, n_heads, True, ratio) for _ in range(n_layers))
        self.norm = nn.LayerNorm(width)

    def empty_cache(self, n_sequences: int, n_positions: int) -> KeyValueCache:
        width, device = self.positions.shape[1], self.positions.device.type
        shape = (len(self.blocks), n_sequences, n_positions, width)
        # In any other type than autocast's, the whole cache would be converted at every pass.
        dtype = torch.bfloat16 if device != "meta" and torch.is_autocast_enabled(device) else None
        return KeyValueCache(self.positions.new_empty(shape, dtype=dtype))

    def forward(self, inputs: Tensor, cache: KeyValueCache | None = None) -> Tensor:
        """(sequences, positions, D) -> the same. With a cache, the inputs follow those in it."""
        start = cache.length if cache else 0
        stop = start + inputs.shape[1]
        if stop > len(self.positions):
            raise ValueError(f"The transformer has only {len(self.positions)} positions.")
        inputs = inputs + self.positions[start:stop]
        if cache:
            for layer, block in enumerate(self.blocks):
                inputs = block(inputs, cache.entries[layer, :, :stop])
            cache.length = stop
            return self.norm(inputs)
        n_groups = -(-inputs.numel() // CPU_GROUP_SIZE) if inputs.is_cpu else 1
        return torch.cat([self._train_on(group) for group in inputs.chunk(n_groups)])

    def _train_on(self, inputs: Tensor) -> Tensor:
        hidden = drop(inputs, self.dropout)
        for block in self.blocks:
            hidden = block(hidden, None, self.dropout)
        return self.norm(hidden)
