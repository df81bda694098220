"""Plain stacks of layers, as MAMBA and MATWM are built of."""

from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn


def hidden_layers(
    n_inputs: int, width: int, depth: int, activation: Callable[..., nn.Module] = nn.ReLU
) -> list[nn.Module]:
    sizes = pairwise([n_inputs, *depth * [width]])
    return [layer for size in sizes for layer in (nn.Linear(*size), activation(inplace=True))]


def normalised_layers(n_inputs: int, width: int, depth: int) -> list[nn.Module]:
    return [
        layer
        for size in pairwise([n_inputs, *depth * [width]])
        for layer in (nn.Linear(*size, bias=False), nn.LayerNorm(width), nn.ReLU(inplace=True))
    ]


def initialise_matrices(network: nn.Module, initialise: Callable[[Tensor], object]) -> None:
    for weight in network.parameters():
        if weight.ndim == 2:
            initialise(weight)


class SideBySide(nn.ModuleList):
    """A network of its own for each row: (..., N, inputs) -> (..., N, outputs)."""

    def forward(self, inputs: Tensor) -> Tensor:
        pairs = zip(self, inputs.unbind(-2), strict=True)
        return torch.stack([network(row) for network, row in pairs], -2)


class IndexedEncoder(nn.Module):
    """A post-norm transformer encoder over N rows, which a sinusoid of their index tells apart."""

    indices: Tensor

    def __init__(self, n_rows: int, width: int, depth: int, n_heads: int, dropout: float) -> None:
        super().__init__()
        columns = torch.arange(width)
        angles = torch.arange(n_rows)[:, None] / 10_000 ** (columns // 2 * 2 / width)
        indices = torch.where(columns % 2 == 0, angles.sin(), angles.cos())
        self.register_buffer("indices", indices, persistent=False)
        self.layers = nn.Sequential(
            *(nn.TransformerEncoderLayer(width, n_heads, width, dropout) for _ in range(depth))
        )

    def forward(self, rows: Tensor) -> Tensor:
        """(B, N, D) -> the same."""
        return self.layers((rows + self.indices).transpose(0, 1)).transpose(0, 1)
