"""Refuses sizes that cannot fit in this machine's memory."""

from collections.abc import Iterable
from decimal import Decimal
from math import prod
from typing import Any

import psutil

from ..utils.errors import UsageError
from ..utils.settings import Settings, TaskSize
from .host_settings import slot_bytes


def check_memory(config: dict[str, Any], settings: Iterable[Settings], task: TaskSize) -> list[str]:
    """Returns a notice if the episode buffer might outgrow the machine."""
    memory = psutil.virtual_memory().total
    available = f"this machine has {_gigabytes(memory)}"
    needs = [
        (factor * prod(config[key] for key in keys), keys)
        for part in settings
        for keys, factor in part.memory_needs(task).items()
        if all(isinstance(config.get(key), int) for key in keys)  # some are other parts' keys
    ]
    need, keys = max(needs)
    if need > memory:
        sizes = " with ".join(f"{key}={config[key]}" for key in dict.fromkeys(keys))
        raise UsageError(
            f"{sizes} needs at least {_gigabytes(need)} of memory, and {available}. "
            f"The task has {task.n_agents} agents and a limit of {task.episode_limit} steps.",
            keys,
        )
    most = slot_bytes(task) * min(config["buffer_size"] * task.episode_limit, config["t_max"])
    if most > memory:
        return [f"If episodes are long, buffer_size will take {_gigabytes(most)}, and {available}."]
    return []


def _gigabytes(n_bytes: int) -> str:
    return f"{Decimal(n_bytes) / 10**9:,.1f} GB"  # a product of typos can overflow a float
