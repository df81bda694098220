"""The schedule of Algorithm 1: every so many real steps, a round of updates in phases."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from time import perf_counter
from typing import NamedTuple

import torch
from torch import Tensor

from ...utils.logging import Logger, require_finite_stats
from ...utils.precision import flushed_denormals


class Phase(NamedTuple):
    name: str
    update: Callable[[], dict[str, Tensor]]  # returns scalars to log
    n_updates: int


class Rounds:
    def __init__(self, first_at: int, interval: int, logger: Logger, log_interval: int) -> None:
        self.interval, self.logger, self.log_interval = interval, logger, log_interval
        self.next_at, self.next_log_at = first_at, 0

    def pass_over(self, steps_seen: int) -> None:
        """The steps so far count towards the warm-up, and earn no round."""
        self.next_at = max(self.next_at, steps_seen + self.interval)

    def catch_up(self, phases: Sequence[Phase], steps_seen: int, t_env: int) -> None:
        """Run every round that `steps_seen` has earned, however the steps arrived."""
        while steps_seen >= self.next_at:
            self.next_at += self.interval
            stats = run_round(phases, t_env)
            if t_env >= self.next_log_at:
                self.next_log_at = t_env + self.log_interval
                for name, value in stats.items():
                    self.logger.log_stat(name, value, t_env)


@flushed_denormals()
def run_round(phases: Sequence[Phase], t_env: int) -> dict[str, float]:
    """The mean of each figure over its phase, and each phase's seconds."""
    stats: dict[str, float] = {}
    for phase in phases:
        started, series = perf_counter(), defaultdict(list)
        for _ in range(phase.n_updates):
            for name, value in phase.update().items():
                series[name].append(value.detach())
        # Reading the figures waits for a GPU, which is also what makes the timing true.
        stats |= {name: torch.stack(values).mean().item() for name, values in series.items()}
        stats[f"{phase.name}_seconds"] = perf_counter() - started
        require_finite_stats(stats, t_env)
    return stats
