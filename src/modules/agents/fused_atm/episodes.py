"""What `ATMAgent` does around its block, from step to step, and its gradients."""

import numpy as np

from .arrays import Inputs, Rows, Scratch, Transposes, Weights
from .block import run_block, run_block_back
from .vectors import add, add_product, copy, entry_point, kernel, tanh


@entry_point
def forward(inputs: Inputs, weights: Weights, rows: Rows, scratch: Scratch) -> None:
    """Fill `rows`, which holds zeros and the first slots."""
    first = slice(len(inputs.own), None)
    add_product(rows.memories[first], rows.summaries[first], weights.memory)
    for start, stop in inputs.steps:
        step = slice(start, stop)
        add_product(rows.own[step], inputs.own[step], weights.own)
        for row in range(start, stop):
            _embed(row, inputs, weights, rows, scratch)
            run_block(weights, scratch)
            _read(row, inputs, weights, rows, scratch)
            copy(rows.summaries[row], weights.summary_bias)
        summaries = rows.summaries[step]
        add_product(summaries, rows.pooled[step], weights.summary)
        for i in range(summaries.size):
            summaries.flat[i] = tanh(summaries.flat[i])
        add_product(rows.memories[step], summaries, weights.memory)


@entry_point
def backward(
    inputs: Inputs,
    weights: Weights,
    rows: Rows,
    scratch: Scratch,
    transposes: Transposes,
    d_weights: Weights,
    d_rows: Rows,
    d_scratch: Scratch,
) -> None:
    """Fill `d_weights` from `d_rows.values`. The other gradients start as zeros."""
    for start, stop in inputs.steps[::-1]:
        step = slice(start, stop)
        summaries, d_summaries = rows.summaries[step], d_rows.summaries[step]
        add_product(d_weights.memory, summaries.T, d_rows.memories[step])
        add_product(d_summaries, d_rows.memories[step], transposes.memory)
        for i in range(summaries.size):
            d_summaries.flat[i] *= np.float32(1) - summaries.flat[i] * summaries.flat[i]
        add_product(d_weights.summary, rows.pooled[step].T, d_summaries)
        add_product(d_rows.pooled[step], d_summaries, transposes.summary)
        for row in range(start, stop):
            add(d_weights.summary_bias, d_rows.summaries[row])
            _embed(row, inputs, weights, rows, scratch)
            scales = run_block(weights, scratch)
            _read_back(row, inputs, weights, scratch, d_weights, d_rows, d_scratch)
            run_block_back(weights, scratch, scales, transposes.feed_forward, d_weights, d_scratch)
            _embed_back(row, inputs, d_weights, d_rows, d_scratch)
        add_product(d_weights.own, inputs.own[step].T, d_rows.own[step])
    first = slice(len(inputs.own), None)
    add_product(d_weights.memory, rows.summaries[first].T, d_rows.memories[first])


@kernel
def _n_copies(inputs: Inputs, scratch: Scratch) -> int:
    return len(scratch.outputs) - inputs.entities.shape[1] - inputs.slots.shape[1]


@kernel
def _embed(row: int, inputs: Inputs, weights: Weights, rows: Rows, scratch: Scratch) -> None:
    n_copies, width = _n_copies(inputs, scratch), len(weights.value)
    entities, slots = inputs.entities[row], inputs.slots[row]
    copy(scratch.parts, weights.base)
    for part in range(4):
        tokens, columns = scratch.parts[part], slice(part * width, (part + 1) * width)
        for token in range(n_copies):
            add(tokens[token], rows.own[row, columns])
        add_product(tokens[n_copies : -len(slots)], entities, weights.entities[:, columns])
        for age, slot in enumerate(slots):
            add(tokens[age - len(slots)], rows.memories[slot, columns])


@kernel
def _embed_back(
    row: int, inputs: Inputs, d_weights: Weights, d_rows: Rows, d_scratch: Scratch
) -> None:
    n_copies, width = _n_copies(inputs, d_scratch), len(d_weights.value)
    entities, slots = inputs.entities[row], inputs.slots[row]
    add(d_weights.base, d_scratch.parts)
    for part in range(4):
        d_tokens, columns = d_scratch.parts[part], slice(part * width, (part + 1) * width)
        for token in range(n_copies):
            add(d_rows.own[row, columns], d_tokens[token])
        add_product(d_weights.entities[:, columns], entities.T, d_tokens[n_copies : -len(slots)])
        for age, slot in enumerate(slots):
            add(d_rows.memories[slot, columns], d_tokens[age - len(slots)])


@kernel
def _read(row: int, inputs: Inputs, weights: Weights, rows: Rows, scratch: Scratch) -> None:
    for token in range(len(scratch.outputs)):
        value = np.float32(0)
        for i in range(len(weights.value)):
            value += scratch.outputs[token, i] * weights.value[i]
        rows.values[row, token] = value
    for token in range(_n_copies(inputs, scratch)):
        add(rows.pooled[row], scratch.outputs[token])


@kernel
def _read_back(
    row: int,
    inputs: Inputs,
    weights: Weights,
    scratch: Scratch,
    d_weights: Weights,
    d_rows: Rows,
    d_scratch: Scratch,
) -> None:
    d_outputs = d_scratch.parts[0]
    for token in range(len(d_outputs)):
        d_value = d_rows.values[row, token]
        for i in range(len(weights.value)):
            d_outputs[token, i] = d_value * weights.value[i]
            d_weights.value[i] += d_value * scratch.outputs[token, i]
    for token in range(_n_copies(inputs, scratch)):
        add(d_outputs[token], d_rows.pooled[row])
