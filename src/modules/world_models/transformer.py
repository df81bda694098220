"""The causal transformer that every agent runs over its own history, and its cache."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...utils.allocator import large_empty
from ...utils.precision import has_native_bfloat16
from ..layers import mlp
from .attention import attend, attend_to_cache
from .packing import packed

# A CPU takes sequences in groups of about this many numbers, whose activations stay in its cache.
CPU_GROUP_SIZE = 2**18


@dataclass
class KeyValueCache:
    entries: Tensor  # (layers, 2, sequences, positions, heads, D / heads), allocated once
    blocks: nn.ModuleList  # what fills it: the transformer's own, or a faster copy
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
        """(sequences, positions, D) -> the same. The inputs go into `cached` from `start` on."""
        projected = self.query_key_value(self.attention_norm(inputs))
        queries, keys, values = projected.unflatten(-1, (3, self.n_heads, -1)).unbind(2)
        if cached is None:
            attended = attend(queries, keys, values, self.causal)
        else:
            stop = start + inputs.shape[1]
            cached[0, :, start:stop], cached[1, :, start:stop] = keys, values
            attended = attend_to_cache(queries, cached[0], cached[1], stop).to(queries.dtype)
        inputs = inputs + drop(self.attention_output(attended.flatten(2)), dropout)
        return inputs + drop(self.feed_forward(inputs.flatten(0, 1)), dropout).view_as(inputs)


def drop(values: Tensor, share: float) -> Tensor:
    """Dropout. On a CPU, `F.dropout` draws 64 bits for each value and keeps its mask as floats."""
    if not (share and values.is_cpu) or torch.compiler.is_compiling():
        return F.dropout(values, share)
    bits = torch.empty(-(-values.numel() // 4), dtype=torch.long).random_(-(2**63), None)
    kept = bits.view(torch.int16)[: values.numel()] >= int((share - 0.5) * 2**16)
    return values * kept.view(values.shape) / (1 - share)


class CausalTransformer(nn.Module):
    """Dropout acts only without a cache: in training, and never in a rollout."""

    def __init__(
        self, width: int, n_layers: int, n_heads: int, n_positions: int, ratio: int, dropout: float
    ) -> None:
        super().__init__()
        self.dropout, self.n_heads = dropout, n_heads
        self.positions = nn.Parameter(0.02 * torch.randn(n_positions, width))
        self.blocks = nn.ModuleList(Block(width, n_heads, True, ratio) for _ in range(n_layers))
        self.norm = nn.LayerNorm(width)

    def empty_cache(self, n_sequences: int, n_positions: int) -> KeyValueCache:
        width = self.positions.shape[1]
        shape = (len(self.blocks), 2, n_sequences, n_positions, self.n_heads, width // self.n_heads)
        entries = large_empty(shape, self._working_type(), self.positions.device)
        if entries.is_cpu and entries.dtype == torch.bfloat16 and has_native_bfloat16("cpu"):
            return KeyValueCache(entries, packed(self.blocks, n_sequences))
        return KeyValueCache(entries, self.blocks)

    def forward(self, inputs: Tensor, cache: KeyValueCache | None = None) -> Tensor:
        """(sequences, positions, D) -> the same. With a cache, the inputs follow those in it."""
        start = cache.length if cache else 0
        stop = start + inputs.shape[1]
        if stop > len(self.positions):
            raise ValueError(f"The transformer has only {len(self.positions)} positions.")
        inputs = (inputs + self.positions[start:stop]).to(self._working_type())
        if cache:
            for layer, block in enumerate(cache.blocks):
                inputs = block(inputs, 0, cache.entries[layer], start)
            cache.length = stop
            return self.norm(inputs)
        n_groups = -(-inputs.numel() // CPU_GROUP_SIZE) if inputs.is_cpu else 1
        return torch.cat([self._train_on(group) for group in inputs.chunk(n_groups)])

    def _train_on(self, inputs: Tensor) -> Tensor:
        hidden = drop(inputs, self.dropout)
        for block in self.blocks:
            hidden = block(hidden, self.dropout)
        return self.norm(hidden)

    def _working_type(self) -> torch.dtype:
        """Autocast's, since in any other the cache and each layer's input would be converted."""
        device = self.positions.device.type
        halved = device != "meta" and torch.is_autocast_enabled(device)
        return torch.bfloat16 if halved else torch.float32
