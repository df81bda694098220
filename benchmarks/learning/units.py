"""The routing example in other units. Returns are brought back to the plain task's.

python -m benchmarks.learning.units [ALGORITHM ...]

It takes about twenty-five CPU-minutes.
"""

import sys
from functools import partial
from importlib import import_module
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from gymnasium import spaces
from pettingzoo.utils import BaseParallelWrapper

import mact

from ..training_runs import RESULTS, add_to_saved, describe_machine
from .own_task import EXAMPLES

STEPS = {"mact": 2_000, "qmix_tuned": 8_000, "mappo_tuned": 24_000}
SEEDS = (11, 12, 13)
# The factor of rewards, and the factor and the shift of observations.
UNITS = {"plain": (1, 1, 0), "large": (1000, 300, -5000), "small": (0.001, 0.01, 2)}


class InOtherUnits(BaseParallelWrapper):
    def __init__(self, pay: float, scale: float, shift: float) -> None:
        super().__init__(import_module("routing").Routing())
        self.pay, self.scale, self.shift = pay, scale, shift

    def observation_space(self, agent: str) -> spaces.Dict:
        parts = self.env.observation_space(agent).items()
        return spaces.Dict({key: spaces.Box(-np.inf, np.inf, part.shape) for key, part in parts})

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Any, ...]:
        observations, infos = self.env.reset(seed, options)
        return self.convert(observations), infos

    def step(self, actions: Any) -> tuple[Any, ...]:
        observations, rewards, *rest = self.env.step(actions)
        rewards = {agent: self.pay * reward for agent, reward in rewards.items()}
        return self.convert(observations), rewards, *rest

    def convert(self, observations: Any) -> Any:
        return {
            agent: {key: self.scale * part + self.shift for key, part in seen.items()}
            for agent, seen in observations.items()
        }


def final_return(alg: str, units: str, seed: int) -> float:
    settings = {"t_max": STEPS[alg], "gamma": 0.9, "runner": "episode", "test_interval": 10**6}
    with TemporaryDirectory() as folder:
        task = partial(InOtherUnits, *UNITS[units])
        run = mact.train(alg, task, seed=seed, local_results_path=folder, **settings)
        return round(run.evaluate(episodes=100, seed=0)["return_mean"] / UNITS[units][0], 1)


if __name__ == "__main__":
    sys.path.insert(0, str(EXAMPLES))
    for alg in sys.argv[1:] or STEPS:
        found = {units: [final_return(alg, units, seed) for seed in SEEDS] for units in UNITS}
        add_to_saved({alg: found} | describe_machine(), RESULTS / "units.json")
