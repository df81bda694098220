"""The arrays that the compiled loops work on. A gradient has the record of what it is for."""

from typing import NamedTuple

import torch

from .vectors import LANES, Array


def zeros(*shape: int) -> Array:
    """torch's memory begins on a cache line, so that no vector straddles two."""
    return torch.zeros(shape).numpy()


class Weights(NamedTuple):
    """Matrices are (in, out). A norm has its gains at [0], and its offsets at [1]."""

    base: Array  # (4, K, D): the parts, were all features and slots zero
    own: Array  # (own features, 4D): to the parts
    entities: Array  # (entity features, 4D)
    memory: Array  # (D, 4D)
    qkv_norm: Array  # (2, 3, K, D), with the scores' scale in the queries'
    attention_norm: Array  # (2, K, D)
    feed_forward: Array  # (D, D)
    feed_forward_bias: Array  # (K, D)
    output_norm: Array  # (2, K, D)
    value: Array  # (D,)
    summary: Array  # (D, D): from the sum of the copies' outputs
    summary_bias: Array  # (D,)


class Transposes(NamedTuple):
    """Those `Weights` that gradients pass back through, as (out, in)."""

    memory: Array
    feed_forward: Array
    summary: Array


class Inputs(NamedTuple):
    own: Array  # (R, own features)
    entities: Array  # (R, E, entity features)
    slots: Array  # (R, S): where in `Rows.summaries` they are, the newest first
    steps: Array  # (steps, 2): the rows at which each starts and stops


class Rows(NamedTuple):
    own: Array  # (R, 4D): what the agent's own features add to each copy's parts
    pooled: Array  # (R, D): the sum of the copies' outputs
    summaries: Array  # (R + S, D): each row's new slot, then the slots of an episode's start
    memories: Array  # (R + S, 4D): what each of those adds to its token's parts
    values: Array  # (R, K), without their bias

    @classmethod
    def sized(cls, n_rows: int, n_slots: int, n_tokens: int, width: int) -> "Rows":
        with_slots = n_rows + n_slots
        return cls(
            own=zeros(n_rows, 4 * width),
            pooled=zeros(n_rows, width),
            summaries=zeros(with_slots, width),
            memories=zeros(with_slots, 4 * width),
            values=zeros(n_rows, n_tokens),
        )


class Scratch(NamedTuple):
    """One row's activations. What a norm reads is left standardised."""

    n_heads: int
    parts: Array  # (4, K, D); attention adds to the embeddings
    qkv: Array  # (3, K, D)
    turned: Array  # (D, K): the queries, or the gradient of what they read; zeros fill the vector
    attention: Array  # (K keys, H * K queries), with room for the last head's padding
    by_query: Array  # a row of that
    mixed: Array  # (K, D), like the rest
    hidden: Array
    summed: Array
    outputs: Array

    @classmethod
    def sized(cls, n_heads: int, n_tokens: int, width: int) -> "Scratch":
        padded = _whole_vectors(n_tokens)
        columns = _whole_vectors((n_heads - 1) * n_tokens + padded)
        return cls(
            n_heads,
            parts=zeros(4, n_tokens, width),
            qkv=zeros(3, n_tokens, width),
            turned=zeros(width, padded),
            attention=zeros(n_tokens, columns),
            by_query=zeros(columns),
            mixed=zeros(n_tokens, width),
            hidden=zeros(n_tokens, width),
            summed=zeros(n_tokens, width),
            outputs=zeros(n_tokens, width),
        )


def _whole_vectors(size: int) -> int:
    return size + -size % LANES
