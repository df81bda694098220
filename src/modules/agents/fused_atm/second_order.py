"""Second derivatives, such as a penalty on a gradient needs. The compiled loops have none."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


def twice_differentiable(values: Tensor, recompute: Callable[[], Tensor], of: nn.Module) -> Tensor:
    """`values`, whose gradient comes from `recompute()` if it is itself to be differentiated."""
    return _Detour.apply(values, recompute, *(p for p in of.parameters() if p.requires_grad))


class _Detour(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, recompute: Callable[[], Tensor], *weights: Tensor) -> Any:
        ctx.recompute, ctx.weights = recompute, weights
        return values.clone()

    @staticmethod
    def backward(ctx: Any, d_values: Tensor) -> tuple[Tensor | None, ...]:
        if not torch.is_grad_enabled():
            return d_values, None, *[None] * len(ctx.weights)
        d_weights = torch.autograd.grad(
            ctx.recompute(), ctx.weights, d_values, create_graph=True, allow_unused=True
        )
        return None, None, *d_weights
