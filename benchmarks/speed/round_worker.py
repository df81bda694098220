"""For each line that it reads, it times a sixth of a round and prints a whole one's seconds.

python round_worker.py CONFIG ENV [KEY=VALUE ...]

It uses only what every release has.
"""

import logging
import sys
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete

from mact.config import build_config
from mact.run import Training
from mact.utils.logging import Logger

PARTS = 6


class Drift:
    """Three agents watch `width` numbers wander."""

    possible_agents = ("a", "b", "c")

    def __init__(self, width: int) -> None:
        self.seen, self.rng = Box(-np.inf, np.inf, (width,)), np.random.default_rng(0)

    def observation_space(self, agent: str) -> Box:
        return self.seen

    def action_space(self, agent: str) -> Discrete:
        return Discrete(5)

    def reset(self, seed: int | None = None, options: Any = None) -> Any:
        self.agents, self.t, self.values = list(self.possible_agents), 0, np.zeros(self.seen.shape)
        return self._for_all(self.values), self._for_all({})

    def step(self, actions: dict[str, int]) -> Any:
        self.t, self.values = self.t + 1, self.values + self.rng.normal(size=self.seen.shape)
        results = tuple(map(self._for_all, (self.values, self.values[0], False, self.t == 25, {})))
        self.agents = self.agents * (self.t < 25)
        return results

    def close(self) -> None:
        pass

    def _for_all(self, value: Any) -> dict[str, Any]:
        return dict.fromkeys(self.agents, value)


if __name__ == "__main__":
    alg, env, *words = sys.argv[1:]
    words += ["seed=1", "use_cuda=False", "train_interval=100000"]
    args = SimpleNamespace(**build_config(alg, env, words).config, device="cpu")
    training = Training(args, Logger(logging.getLogger()))
    learner = training.learner
    while learner.replay.steps_seen < args.warmup_steps:
        training.iterate()
    for _ in sys.stdin:
        began = perf_counter()
        for _ in range(args.world_model_updates // PARTS):
            learner.update_world_model()
        for _ in range(args.policy_updates // PARTS):
            learner.update_policy()
        print(PARTS * (perf_counter() - began), flush=True)
