"""A tiny task that can be made to fail. It imports no torch, so that its workers start quickly."""

import ctypes
import os
import subprocess
from contextlib import suppress
from pathlib import Path

import numpy as np

from mact.envs.multiagentenv import EpisodeLostError, MultiAgentEnv


def break_down():
    raise ValueError("the task broke")


def launch_a_game_and_hang():
    subprocess.Popen(["sleep", "600"])
    ctypes.PyDLL(None).sleep(600)  # holding the interpreter's lock


FAILURES = {
    "raise": break_down,
    "die": lambda: os._exit(3),
    "crash": lambda: ctypes.string_at(0),
    "hang": launch_a_game_and_hang,
}


class DoorTask(MultiAgentEnv):
    """Two agents each see a cue, 0 or 1, drawn anew at every step, and a clock.

    Action 0 or 1 pays 1 if it equals the agent's cue. Action 2 pays nothing, but at the first
    step it opens the agent's door, which pays 5 at the third and last. Action 3 is unavailable.

    If the file `cue` appears, one environment takes it away and does once what it names.
    """

    n_agents, episode_limit = 2, 3
    BEST_RETURN = 14

    def __init__(self, seed, common_reward=True, reward_scalarisation="sum", fault=None, cue=""):
        self.random, self.common_reward = np.random.default_rng(seed), common_reward
        self.fault, self.cue, self.steps_ever = fault, cue, 0

    def reset(self, seed=None, options=None):
        self.t, self.doors, self.cues = 0, np.zeros(2), self.random.integers(2, size=2)
        return self.get_obs(), {}

    def step(self, actions):
        self.steps_ever += 1
        if (self.steps_ever == 2 and self.fault == "restart") or self.fault == "always restart":
            raise EpisodeLostError
        if self.fault == "wear out" and self.steps_ever > 10:
            break_down()
        if self.cue:
            with suppress(FileNotFoundError):
                FAILURES[Path(self.cue).rename(f"{self.cue}.taken").read_text()]()
        assert max(actions) < 3
        rewards = (np.asarray(actions) == self.cues) + 5 * self.doors * (self.t == 2)
        self.doors += (np.asarray(actions) == 2) * (self.t == 0)
        self.t, self.cues = self.t + 1, self.random.integers(2, size=2)
        if self.fault == "nan":
            self.doors[1] = np.nan
        ended = self.t == 3 and self.fault != "endless"
        info = {"doors": self.doors.sum(), "episode_limit": ended and self.fault == "time-out"}
        reward, truncated = (
            rewards.sum() if self.common_reward else rewards,
            self.fault == "truncate",
        )
        return self.get_obs(), reward, ended and not truncated, ended and truncated, info

    def get_obs(self):
        return list(np.stack([self.cues, 1 - self.cues, [self.t] * 2, self.doors], 1, dtype=float))

    def get_obs_size(self):
        return 4

    def get_state(self):
        return np.concatenate(self.get_obs())

    def get_state_size(self):
        return 8

    def get_avail_actions(self):
        return [[1, 1, 1, 0]] * 2

    def get_total_actions(self):
        return 4
