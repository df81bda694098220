"""`EntityBlock` on one row, and its gradients. `s` has the activations, and `d` their gradients."""

import numpy as np

from .arrays import Scratch, Weights
from .vectors import Array, add, add_product, clear, copy, exp, kernel, transpose

NORM_EPSILON = 1e-5
Scales = tuple[np.float32, np.float32, np.float32]  # by which each norm standardised


@kernel
def run_block(weights: Weights, s: Scratch) -> Scales:
    """From `s.parts` to `s.outputs`."""
    qkv_scale = _norm(s.qkv, s.parts[1:], weights.qkv_norm)
    _attend(s)
    attention_scale = _norm(s.mixed, s.parts[0], weights.attention_norm)
    copy(s.hidden, weights.feed_forward_bias)
    add_product(s.hidden, s.mixed, weights.feed_forward)
    for i in range(s.summed.size):
        s.summed.flat[i] = s.mixed.flat[i] + max(s.hidden.flat[i], np.float32(0))
    return qkv_scale, attention_scale, _norm(s.outputs, s.summed, weights.output_norm)


@kernel
def run_block_back(
    weights: Weights, s: Scratch, scales: Scales, feed_back: Array, d_weights: Weights, d: Scratch
) -> None:
    """From the outputs' gradient, in `d.parts[0]`, to that of all the parts."""
    d_path = d.parts[0]  # along the residual connections
    _norm_back(d_path, s.summed, scales[2], weights.output_norm, d_weights.output_norm)
    for i in range(d_path.size):
        d.hidden.flat[i] = d_path.flat[i] * np.float32(s.hidden.flat[i] > 0)
    add(d_weights.feed_forward_bias, d.hidden)
    add_product(d_weights.feed_forward, s.mixed.T, d.hidden)
    add_product(d_path, d.hidden, feed_back)
    _norm_back(d_path, s.parts[0], scales[1], weights.attention_norm, d_weights.attention_norm)
    _attend_back(s, d)
    _norm_back(d.parts[1:], s.parts[1:], scales[0], weights.qkv_norm, d_weights.qkv_norm)


@kernel
def _head(head: int, s: Scratch) -> tuple[slice, slice, slice]:
    """Its features, and its queries with and without their padding.

    The padding overlaps the next head's columns, and adds only zeros there.
    """
    size, first = len(s.turned) // s.n_heads, head * len(s.outputs)
    padded, real = slice(first, first + s.turned.shape[1]), slice(first, first + len(s.outputs))
    return slice(head * size, (head + 1) * size), padded, real


@kernel
def _attend(s: Scratch) -> None:
    """Add what each token reads to its embedding."""
    queries, keys, values = s.qkv[0], s.qkv[1], s.qkv[2]
    transpose(s.turned, queries)
    clear(s.attention)
    for head in range(s.n_heads):
        features, padded, _ = _head(head, s)
        add_product(s.attention[:, padded], keys[:, features], s.turned[features])
    _softmax(s.attention, s.by_query)
    for head in range(s.n_heads):
        features, _, real = _head(head, s)
        add_product(s.parts[0][:, features], s.attention[:, real].T, values[:, features])


@kernel
def _attend_back(s: Scratch, d: Scratch) -> None:
    """From `d.parts[0]`, fill the rest of `d.parts` with the gradients of `s.qkv`."""
    queries, keys, values = s.qkv[0], s.qkv[1], s.qkv[2]
    d_read, d_queries, d_keys, d_values = d.parts[0], d.parts[1], d.parts[2], d.parts[3]
    transpose(d.turned, d_read)
    clear(d.attention)
    clear(d.parts[1:])
    for head in range(s.n_heads):
        features, padded, real = _head(head, s)
        add_product(d.attention[:, padded], values[:, features], d.turned[features])
        add_product(d_values[:, features], s.attention[:, real], d_read[:, features])
    _softmax_back(d.attention, s.attention, d.by_query)
    for head in range(s.n_heads):
        features, _, real = _head(head, s)
        add_product(d_keys[:, features], d.attention[:, real], queries[:, features])
        add_product(d_queries[:, features], d.attention[:, real].T, keys[:, features])


@kernel
def _softmax(scores: Array, by_column: Array) -> None:
    """Down each column, in place."""
    n_rows, n_columns = scores.shape
    copy(by_column, scores[0])
    for row in range(n_rows):
        for column in range(n_columns):
            by_column[column] = max(by_column[column], scores[row, column])
    for row in range(n_rows):
        for column in range(n_columns):
            scores[row, column] -= by_column[column]
    for i in range(scores.size):
        scores.flat[i] = exp(scores.flat[i])
    clear(by_column)
    for row in range(n_rows):
        add(by_column, scores[row])
    for row in range(n_rows):
        for column in range(n_columns):
            scores[row, column] /= by_column[column]


@kernel
def _softmax_back(gradient: Array, shares: Array, by_column: Array) -> None:
    n_rows, n_columns = shares.shape
    clear(by_column)
    for row in range(n_rows):
        for column in range(n_columns):
            by_column[column] += gradient[row, column] * shares[row, column]
    for row in range(n_rows):
        for column in range(n_columns):
            centred = gradient[row, column] - by_column[column]
            gradient[row, column] = shares[row, column] * centred


@kernel
def _norm(out: Array, values: Array, norm: Array) -> np.float32:
    """Layer normalisation over all of `values`, which it leaves standardised."""
    gains, offsets, size = norm[0], norm[1], np.float32(values.size)
    total = squares = np.float32(0)
    for i in range(values.size):
        total += values.flat[i]
    mean = total / size
    for i in range(values.size):
        squares += (values.flat[i] - mean) * (values.flat[i] - mean)
    scale = np.float32(1 / np.sqrt(squares / size + NORM_EPSILON))
    for i in range(values.size):
        values.flat[i] = standard = (values.flat[i] - mean) * scale
        out.flat[i] = standard * gains.flat[i] + offsets.flat[i]
    return scale


@kernel
def _norm_back(
    gradient: Array, standard: Array, scale: np.float32, norm: Array, d_norm: Array
) -> None:
    """Turn the gradient of `_norm`'s output into that of its input, in place."""
    gains, d_gains, d_offsets, size = norm[0], d_norm[0], d_norm[1], np.float32(standard.size)
    total = along = np.float32(0)
    for i in range(standard.size):
        d_offsets.flat[i] += gradient.flat[i]
        d_gains.flat[i] += gradient.flat[i] * standard.flat[i]
        gradient.flat[i] *= gains.flat[i]
        total += gradient.flat[i]
        along += gradient.flat[i] * standard.flat[i]
    mean, slope = total / size, along / size
    for i in range(standard.size):
        gradient.flat[i] = (gradient.flat[i] - mean - slope * standard.flat[i]) * scale
