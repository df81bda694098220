"""MACT with the true simulator in place of its world model. A diagnostic, and never a result.

python -m benchmarks.learning.oracle MAP [KEY=VALUE ...]

If the policy learns here and not in MACT, the model is the limit. If it does not, then the limit
is exploration or the policy update. Observations still pass through the tokenizer.
"""

import logging
import sys
from copy import copy
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from mact import envs
from mact.components.episode_buffer import EpisodeBatch
from mact.config import build_config
from mact.envs.sc2sim.env import SimulatorEnv
from mact.modules.views import AgentView
from mact.modules.world_models.interface import Prediction, Segments
from mact.run import Training
from mact.utils.logging import Logger

DEFAULTS = ("seed=101", "t_max=15000", "test_interval=2500", "use_cuda=False")
SHARED_STREAM = np.random.default_rng(0)


def fork(env: SimulatorEnv) -> SimulatorEnv:
    twin = copy(env)
    twin._rng = SHARED_STREAM
    twin._latest_episode = replace(env._episode, units=env._episode.units.copy())
    return twin


class Oracle:
    """Rollouts go on from the battle as it stood at each slot that the replay draws."""

    rollouts_at_once = None

    def __init__(self, training: Training) -> None:
        self.tokenizer, self.battles, self.drawn = training.mac.tokenizer, [], []
        replay, around = training.learner.replay, training.learner.replay.around
        add, env = replay.add, envs.REGISTRY["sc2sim"](**training.args.env_args)
        env.seed(training.args.seed)

        def add_and_play_again(batch: EpisodeBatch) -> None:
            """An environment with the same seed and actions passes through the same states."""
            add(batch)
            env.reset()
            self.battles.append(fork(env))
            for t in range(int(batch["filled"].sum()) - 1):
                env.step(batch["actions"][0, t, :, 0].tolist())
                self.battles.append(fork(env))
            if not np.array_equal(env.get_obs(), batch["obs"][0, t + 1]):
                raise RuntimeError("The oracle's battle is not the one that was played.")

        def cut_and_remember(drawn: Tensor, before: int, length: int) -> Segments:
            self.drawn = drawn
            return around(drawn, before, length)

        replay.add, replay.around = add_and_play_again, cut_and_remember

    def start_from(self, views: list[AgentView]) -> tuple[list[SimulatorEnv], None]:
        return [fork(self.battles[slot]) for slot in self.drawn[:, 0].tolist()], None

    def step(
        self,
        memory: list[SimulatorEnv],
        view: AgentView,
        actions: Tensor,
        generator: torch.Generator,
    ) -> Prediction:
        rewards = [
            0.0 if env._episode.is_over else float(env.step(joint_action)[1])
            for env, joint_action in zip(memory, actions.tolist(), strict=True)
        ]
        obs = torch.from_numpy(np.stack([env._episode.view.obs for env in memory]))
        return Prediction(
            view=view.then(self.tokenizer, actions, self.tokenizer.encode(obs)),
            avail_actions=torch.tensor([env._episode.view.avail_actions for env in memory]).bool(),
            reward=torch.tensor(rewards),
            continuation=torch.tensor([1.0 - env._episode.is_over for env in memory]),
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    words = [*DEFAULTS, f"env_args.map_name={sys.argv[1]}", *sys.argv[2:]]
    args = SimpleNamespace(**build_config("mact", "sc2sim", words).config, device="cpu")
    training = Training(args, Logger(logging.getLogger()))
    learner = training.learner
    learner.imagination = learner.imagination._replace(model=Oracle(training))
    learner.update_world_model = dict
    learner.observe_test = lambda *_: None
    for step in range(args.test_interval, args.t_max + 1, args.test_interval):
        while training.runner.t_env < step:
            training.iterate()
        training.test()
        won, earned = map(training.logger.latest, ("test_battle_won_mean", "test_return_mean"))
        print(f"{step:7,} steps: wins {won:.0%}, return {earned:.1f}", flush=True)
