"""Muon: momentum whose singular values are all brought near 1. It needs fewer updates than Adam.

torch's own takes no stacked matrices, and works in bfloat16, which many processors only emulate.
"""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from .optimiser import Optimiser

MOMENTUM = 0.9
NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)  # the published quintic, steepest at zero
NEWTON_SCHULZ_STEPS = 4
ADAMS_STEP_SIZE = 0.2  # its usual root mean square, which makes the two learning rates comparable
NARROWEST = 8


def orthogonalise(matrices: Tensor) -> Tensor:
    """(count, rows, columns) -> the same."""
    if matrices.shape[1] > matrices.shape[2]:
        return orthogonalise(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    result = matrices / (matrices.norm(dim=(1, 2), keepdim=True) + 1e-7)
    for _ in range(NEWTON_SCHULZ_STEPS):
        gram = result.bmm(result.mT)
        higher = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        result = torch.baddbmm(result, higher, result, beta=linear)
    return result


def hidden_matrices(network: nn.Module) -> list[Tensor]:
    """The weights of linear layers, or of any layer whose `is_hidden` says so.

    Read-outs are left out, since their rows need steps of unlike sizes.
    """
    layers: list[Any] = list(network.modules())
    weights = (m.weight for m in layers if getattr(m, "is_hidden", isinstance(m, nn.Linear)))
    return [weight for weight in weights if min(weight.shape[-2:]) >= NARROWEST]


class Muon(Optimiser):
    """Muon on a network's hidden matrices, if `muon_lr` is given, and AdamW on the rest."""

    def __init__(
        self, network: nn.Module, lr: float, muon_lr: float | None, clip: float, decay: float = 0
    ) -> None:
        super().__init__(Optimiser.adam(network.parameters(), lr, clip, decay).rule, clip)
        self.muon_lr, self.decay = muon_lr or 0, decay
        self.matrices = hidden_matrices(network) if muon_lr else []
        self.momenta = [torch.zeros_like(matrix) for matrix in self.matrices]

    @torch.no_grad()
    def _descend(self) -> None:
        by_shape = defaultdict(list)  # small matrices go much faster together
        for matrix, momentum in zip(self.matrices, self.momenta, strict=True):
            if matrix.grad is not None:
                ahead = matrix.grad.lerp_(momentum.lerp_(matrix.grad, 1 - MOMENTUM), MOMENTUM)
                by_shape[matrix.shape].append((matrix, ahead))
                matrix.grad = None  # so that AdamW passes it by
        for shape, pairs in by_shape.items():
            matrices, aheads = zip(*pairs, strict=True)
            directions = orthogonalise(torch.stack(aheads).flatten(0, -3)).reshape(-1, *shape)
            size = self.muon_lr * ADAMS_STEP_SIZE * max(shape[-2:]) ** 0.5
            for matrix, direction in zip(matrices, directions, strict=True):
                matrix.mul_(1 - self.muon_lr * self.decay).sub_(direction, alpha=size)
        super()._descend()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"momenta": self.momenta}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        saved = state["momenta"]  # none, if the checkpoint was trained without Muon
        if saved and len(saved) != len(self.matrices):  # what AdamW trained there stays AdamW's
            self.matrices = [matrix for matrix in self.matrices if matrix not in self.rule.state]
            self.momenta = [torch.zeros_like(matrix) for matrix in self.matrices]
        if len(saved) == len(self.momenta):
            for momentum, earlier in zip(self.momenta, saved, strict=True):
                momentum.copy_(earlier)
