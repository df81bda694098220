"""One rough estimate of a run's memory, in order to refuse a size that is a slip of the finger."""

from decimal import Decimal
from math import prod
from typing import Any

import psutil

from ..utils.errors import UsageError
from ..utils.settings import TaskSize

FLOAT_BYTES = 4
WEIGHT_BYTES = 3 * FLOAT_BYTES  # with its gradient and at least one moment
# The largest tensor is taken to be the largest of each of these, for every agent.
BATCHES = "n_rollouts world_model_batch_size tokenizer_batch_size codebook_size"
LENGTHS = (
    "horizon K_cpc context_steps segment_length stacked_observations n_tokens atm_memory_slots "
    "transformer_layers feed_forward_ratio perceiver_layers perceiver_heads"
)
WIDTHS = (
    "transformer_width token_width policy_width entity_width cpc_width tokenizer_width code_width "
    "piece_width hidden_dim atm_width mixing_embed_dim hypernet_embed model_width teammate_width "
    "agent_latent_width action_width latent_groups latent_classes"
)


def check_memory(sizes: dict[str, Any], task: TaskSize, data_steps: int) -> list[str]:
    """`sizes` is the part of the config that is read. Returns a notice if a buffer may not fit."""

    def largest(keys: str) -> list[str]:
        return sorted(filter(sizes.get, keys.split()), key=sizes.__getitem__)[-1:]

    obs = FLOAT_BYTES * task.n_agents * task.obs_shape
    step = obs + FLOAT_BYTES * (task.state_shape + 2 * task.n_agents * task.n_actions)
    tested = min("test_batch_size", "test_nepisode", key=sizes.__getitem__)
    parts = [  # each is some keys, and the bytes by which their product is multiplied
        (largest("replay_capacity"), obs),
        (["buffer_size"], 2 * step),  # the shortest episodes there can be
        (largest(f"batch_size_run {tested}"), step * (task.episode_limit + 1)),
        (2 * largest(WIDTHS), WEIGHT_BYTES),
        (largest(BATCHES) + largest(LENGTHS) + largest(WIDTHS), FLOAT_BYTES * task.n_agents),
    ]
    needs = [(factor * prod(sizes[key] for key in keys), keys) for keys, factor in parts]
    need, keys = max(needs)
    memory = psutil.virtual_memory().total
    available = f"this machine has {_gigabytes(memory)}"
    if need > memory:
        named = " with ".join(f"{key}={sizes[key]}" for key in dict.fromkeys(keys))
        raise UsageError(
            f"{named} needs at least {_gigabytes(need)} of memory, and {available}. "
            f"The task has {task.n_agents} agents and a limit of {task.episode_limit} steps.",
            keys,
        )
    most = step * min(sizes["buffer_size"] * task.episode_limit, sizes["t_max"] + data_steps)
    if most > memory:
        return [f"If episodes are long, buffer_size will take {_gigabytes(most)}, and {available}."]
    return []


def _gigabytes(n_bytes: int) -> str:
    return f"{Decimal(n_bytes) / 10**9:,.1f} GB"  # a product of typos can overflow a float
