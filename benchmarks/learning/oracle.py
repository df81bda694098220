"""MACT with the true task in place of its world model. A diagnostic, and never a result.

python -m benchmarks.learning.oracle [--config=NAME] TASK [KEY=VALUE ...]

TASK is one of the simulator's maps, or HalfCheetah, which needs the mamujoco extra. If the policy
learns here and not in MACT, the model is the limit. If it does not, then the limit is exploration
or the policy update. Observations still pass through the tokenizer.
"""

import argparse
import sys
from collections.abc import Callable
from copy import copy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mact import envs
from mact.components.episode_buffer import EpisodeBatch
from mact.envs.pettingzoo.env import PettingZooEnv
from mact.envs.sc2sim.env import SimulatorEnv
from mact.modules.views import AgentView
from mact.modules.world_models.interface import Prediction, Segments
from mact.run import Training

from ..in_process import start_training

DEFAULTS = ("seed=101", "t_max=15000", "test_interval=2500", "disagreement_coef=0")
CHEETAH = (
    "env_args.key=gymnasium_robotics.envs.multiagent_mujoco.mamujoco_v1:parallel_env",
    "env_args.scenario=HalfCheetah",
    "env_args.agent_conf=2x3",
    "test_nepisode=10",
)
SHARED_STREAM = np.random.default_rng(0)
Step = tuple[Any, Any, float, bool]  # observations, available actions, the reward, and the end


class Battle:
    """A battle as it stands, which can be played on without changing the one it came from."""

    def __init__(self, env: SimulatorEnv) -> None:
        self.env = copy(env)
        self.env._rng = SHARED_STREAM
        self.env._latest_episode = replace(env._episode, units=env._episode.units.copy())

    def __copy__(self) -> "Battle":
        return Battle(self.env)

    def step(self, actions: np.ndarray) -> Step:
        reward = 0.0 if self.env._episode.is_over else self.env.step(actions.tolist())[1]
        episode = self.env._episode
        return episode.view.obs, episode.view.avail_actions, float(reward), episode.is_over


class Pose:
    """Likewise a MuJoCo body that cannot fall. All poses take turns in one `stand_in`."""

    def __init__(self, stand_in: PettingZooEnv, env: PettingZooEnv) -> None:
        self.stand_in, self.joints = stand_in, self._joints(env)

    def step(self, actions: np.ndarray) -> Step:
        self.stand_in.task.single_agent_env.set_state(*self.joints)
        obs, reward, *_ = self.stand_in.step(actions)
        self.joints = self._joints(self.stand_in)
        return obs, self.stand_in.get_avail_actions(), float(reward), False

    @staticmethod
    def _joints(env: PettingZooEnv) -> tuple[np.ndarray, np.ndarray]:
        physics = env.task.single_agent_env.unwrapped.data
        return physics.qpos.copy(), physics.qvel.copy()


Moment = Battle | Pose


def build_env(args: SimpleNamespace, **changes: Any) -> Any:
    rewards = {"common_reward": True, "reward_scalarisation": args.reward_scalarisation}
    env = envs.REGISTRY[args.env](**args.env_args | rewards | changes)
    env.seed(args.seed)
    return env


def moments_of(args: SimpleNamespace) -> Callable[[Any], Moment]:
    if args.env == "sc2sim":
        return Battle
    stand_in = build_env(args, time_limit=sys.maxsize)
    stand_in.task.single_agent_env = stand_in.task.single_agent_env.unwrapped  # with no time limit
    return partial(Pose, stand_in)


class Oracle:
    """Rollouts go on from the task as it stood at each slot that the replay draws."""

    rollouts_at_once = None

    def __init__(self, training: Training) -> None:
        self.tokenizer, self.units = training.mac.tokenizer, training.units
        self.env, self.moment = build_env(training.args), moments_of(training.args)
        self.moments: list[Moment] = []
        replay = training.learner.replay
        add, around = replay.add, replay.around

        def add_and_play_again(batch: EpisodeBatch) -> None:
            add(batch)
            self._play_again(batch)

        def cut_and_remember(drawn: Tensor, before: int, length: int) -> Segments:
            self.drawn = drawn
            return around(drawn, before, length)

        replay.add, replay.around = add_and_play_again, cut_and_remember

    def start_from(self, views: list[AgentView]) -> tuple[list[Moment], None]:
        return [copy(self.moments[slot]) for slot in self.drawn[:, 0].tolist()], None

    def step(
        self, memory: list[Moment], view: AgentView, actions: Tensor, generator: torch.Generator
    ) -> Prediction:
        steps = [each.step(chosen) for each, chosen in zip(memory, actions.numpy(), strict=True)]
        obs, avail_actions, rewards, ended = (
            torch.from_numpy(np.array(field, np.float32)) for field in zip(*steps, strict=True)
        )
        obs = self.units.standard_obs(obs, avail_actions)
        return Prediction(
            view=view.then(self.tokenizer, actions, self.tokenizer.encode(obs)),
            avail_actions=avail_actions.bool(),
            reward=self.units.standard_rewards(rewards),
            continuation=1 - ended,
        )

    def _play_again(self, batch: EpisodeBatch) -> None:
        """An environment with the same seed and actions passes through the same states."""
        last = int(batch["filled"].sum()) - 1
        self.env.reset()
        self.moments.append(self.moment(self.env))
        for actions in batch["actions"][0, :last].squeeze(-1).numpy():
            self.env.step(actions)
            self.moments.append(self.moment(self.env))
        obs = torch.from_numpy(np.array(self.env.get_obs()))
        obs = self.units.standard_obs(obs, batch["avail_actions"][0, last])
        if not torch.equal(obs, batch["obs"][0, last]):
            raise RuntimeError("The oracle's episode is not the one that was played.")


if __name__ == "__main__":
    torch.set_num_threads(1)
    parser = argparse.ArgumentParser()
    parser.add_argument("--config", default="mact")
    options, (task, *given) = parser.parse_known_args()
    is_battle = task != "HalfCheetah"
    env, words = ("sc2sim", [f"env_args.map_name={task}"]) if is_battle else ("pettingzoo", CHEETAH)
    training = start_training(options.config, *DEFAULTS, *words, *given, env=env)
    args, learner, latest = training.args, training.learner, training.logger.latest
    learner.imagination = learner.imagination._replace(model=Oracle(training))
    learner.update_world_model = dict
    learner.observe_test = lambda *_: None
    for step in range(args.test_interval, args.t_max + 1, args.test_interval):
        while training.runner.t_env < step:
            training.iterate()
        training.test()
        wins = f", wins {latest('test_battle_won_mean'):.0%}" if is_battle else ""
        print(f"{step:7,} steps: return {latest('test_return_mean'):.1f}{wins}", flush=True)
