"""Hands an ATM agent's weights and episodes to the compiled loops, within autograd."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, cast

import numba
import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from . import episodes
from .arrays import Inputs, Rows, Scratch, Transposes, Weights, zeros
from .vectors import LANES, Array

if TYPE_CHECKING:
    from ..atm import ATMAgent, EntityTokens


def can_fuse(agent: "ATMAgent", inputs: Tensor) -> bool:
    """The loops take float32 on a CPU and heads of whole vectors, and give inputs no gradient."""
    return (
        inputs.is_cpu
        and inputs.dtype == torch.get_default_dtype() == torch.float32
        and agent.width % (agent.block.n_heads * LANES) == 0
        and not inputs.requires_grad
        and not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
    )


def token_values(agent: "ATMAgent", inputs: Tensor, rows_per_step: list[int]) -> Tensor:
    """The value that is read from each token, for packed episodes: (R, inputs) -> (R, K)."""
    bounds = np.cumsum([0, *rows_per_step])
    if bounds[-1] != len(inputs):  # the loops check no index
        raise ValueError(f"The steps have {bounds[-1]} rows, but the inputs have {len(inputs)}.")
    own, entities = _arrays([inputs[:, agent.tokens.own_columns], _entities(agent.tokens, inputs)])
    steps = np.column_stack([bounds[:-1], bounds[1:]])
    arranged = Inputs(own, entities, _slots(bounds, agent.n_slots), steps)
    first_slots = agent.init_hidden().view(agent.n_slots, -1).numpy()
    weights = map(_multiplied_out(agent, inputs.shape[1]).get, Weights._fields)
    values = _Unroll.apply(arranged, first_slots, agent.block.n_heads, *weights)
    return values + agent.action_value.bias


def _entities(tokens: "EntityTokens", inputs: Tensor) -> Tensor:
    """(R, E, entity features), where each entity has zeros for the features of other kinds."""
    # Columns are counted from 1, so that the zeros off the diagonal pick the padding.
    kinds = [torch.arange(g.start, g.stop).view(g.count, -1) + 1 for g in tokens.groups]
    columns = torch.block_diag(torch.zeros(0, 0, dtype=torch.long), *kinds)
    return F.pad(inputs, (1, 0))[:, columns]


def _slots(bounds: Array, n_slots: int) -> Array:
    """`Inputs.slots`, from the first row of each step and the end of the last."""
    sizes = np.diff(bounds)
    slots = [np.tile(bounds[-1] + np.arange(n_slots), (sizes[0], 1))]
    for before, size in zip(bounds, sizes[1:], strict=False):
        slots.append(np.column_stack([before + np.arange(size), slots[-1][:size, :-1]]))
    return np.concatenate(slots)


def _multiplied_out(agent: "ATMAgent", n_inputs: int) -> dict[str, Tensor]:
    """The fields of `Weights`."""
    tokens, block, width = agent.tokens, agent.block, agent.width

    def by_part(qkv: Tensor) -> Tensor:
        """(..., 3D), head after head -> (..., 3, D)"""
        return qkv.unflatten(-1, (block.n_heads, 3, -1)).transpose(-3, -2).flatten(-2)

    def parts(embeddings: Tensor, bias: Tensor | None = None) -> Tensor:
        """(n, D) -> (n, 4, D)"""
        qkv = by_part(F.linear(embeddings, block.qkv.weight, bias))
        return torch.cat([embeddings[:, None], qkv], 1)

    def norm(layer: nn.LayerNorm) -> Tensor:
        return torch.stack([layer.weight, layer.bias])

    base = tokens(torch.zeros(1, n_inputs), torch.zeros(1, agent.n_slots, width))[0]
    kinds = [cast(nn.Linear, embed).weight.T for embed in tokens.entities]
    scales = torch.tensor([[(width / block.n_heads) ** -0.5], [1], [1]])
    return {
        "base": parts(base, block.qkv.bias).transpose(0, 1),
        "own": parts(tokens.own.weight.T[: len(tokens.own_columns)]).flatten(1),
        "entities": parts(torch.cat([torch.zeros(0, width), *kinds])).flatten(1),
        "memory": parts(tokens.memory.weight.T[:width]).flatten(1),
        "qkv_norm": (by_part(norm(block.qkv_norm)) * scales).transpose(1, 2),
        "attention_norm": norm(block.attention_norm),
        "feed_forward": block.feed_forward.weight.T,
        "feed_forward_bias": block.feed_forward.bias.expand_as(base),
        "output_norm": norm(block.output_norm),
        "value": agent.action_value.weight[0],
        "summary": agent.summary.weight.T / tokens.n_copies,
        "summary_bias": agent.summary.bias,
    }


def _arrays(tensors: Iterable[Tensor]) -> list[Array]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


class _Unroll(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, inputs: Inputs, first_slots: Array, n_heads: int, *tensors: Tensor
    ) -> Tensor:
        weights = Weights(*_arrays(tensors))
        (n_rows, n_slots), (_, n_tokens, width) = inputs.slots.shape, weights.base.shape
        ctx.sizes = n_rows, n_slots, n_tokens, width
        rows = Rows.sized(*ctx.sizes)
        rows.summaries[n_rows:] = first_slots
        scratch = Scratch.sized(n_heads, n_tokens, width)
        episodes.forward(inputs, weights, rows, scratch)
        ctx.save_for_backward(*tensors)
        ctx.state = inputs, rows, scratch
        return torch.from_numpy(rows.values)

    @staticmethod
    def backward(ctx: Any, d_values: Tensor) -> tuple[Tensor | None, ...]:
        (inputs, rows, scratch), weights = ctx.state, Weights(*_arrays(ctx.saved_tensors))
        matrices = (torch.from_numpy(getattr(weights, name)).T for name in Transposes._fields)
        d_weights = Weights(*(zeros(*weight.shape) for weight in weights))
        d_rows = Rows.sized(*ctx.sizes)
        d_rows.values[:] = d_values.detach().numpy()
        d_scratch = Scratch.sized(scratch.n_heads, *scratch.outputs.shape)
        transposes = Transposes(*_arrays(matrices))
        episodes.backward(inputs, weights, rows, scratch, transposes, d_weights, d_rows, d_scratch)
        return None, None, None, *map(torch.from_numpy, d_weights)
