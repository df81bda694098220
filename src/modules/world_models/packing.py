"""Weights laid out once for a whole rollout. A CPU otherwise does so anew at every product."""

from copy import deepcopy
from typing import TypeVar

import torch
from torch import Tensor, nn

Network = TypeVar("Network", bound=nn.Module)


class PackedLinear(nn.Module):
    """bfloat16 without gradients, through the operators that torch's compiler uses for the same."""

    def __init__(self, layer: nn.Linear, n_rows: int) -> None:
        super().__init__()
        weight, self.bias = (part.detach().bfloat16() for part in (layer.weight, layer.bias))
        self.weight = torch.ops.mkldnn._reorder_linear_weight(weight, n_rows)

    def forward(self, inputs: Tensor) -> Tensor:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.weight, self.bias, "none", [], "")


def packed(network: Network, n_rows: int) -> Network:
    """A copy whose linear layers are packed for inputs of about `n_rows` rows."""
    layers = (layer for layer in network.modules() if isinstance(layer, nn.Linear))
    return deepcopy(network, {id(layer): PackedLinear(layer, n_rows) for layer in layers})
