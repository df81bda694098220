"""Episode results, gathered between two log points."""

from collections import Counter
from typing import Any

import numpy as np

from ..utils.logging import Logger


class EpisodeStats:
    def __init__(self, prefix: str, common_reward: bool) -> None:
        self.prefix, self.common_reward = prefix, common_reward
        self.returns: list[list[float]] = []  # (episodes, 1 or N)
        self.totals: Counter[str] = Counter()

    def __len__(self) -> int:
        return len(self.returns)

    def add(self, returns: list[float], length: int, last_info: dict[str, Any]) -> None:
        self.returns.append(returns)
        self.totals.update({key: float(value) for key, value in last_info.items()})
        self.totals["ep_length"] += length

    def flush(self, logger: Logger, t_env: int) -> None:
        """Log under EPyMARL's names, and start afresh."""
        returns = np.array(self.returns)
        if self.common_reward:
            series = {"return": returns[:, 0]}
        else:
            series = {f"agent_{agent}_return": column for agent, column in enumerate(returns.T)}
            series["total_return"] = returns.sum(1)
        for name, values in series.items():
            logger.log_stat(f"{self.prefix}{name}_mean", values.mean(), t_env)
            logger.log_stat(f"{self.prefix}{name}_std", values.std(), t_env)
        for name, total in self.totals.items():
            logger.log_stat(f"{self.prefix}{name}_mean", total / len(self), t_env)
        self.returns, self.totals = [], Counter()

    def state_dict(self) -> dict[str, Any]:
        return {"returns": list(self.returns), "totals": dict(self.totals)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.returns, self.totals = list(state["returns"]), Counter(state["totals"])
