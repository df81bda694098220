"""Writing an episode file from a loop that the user runs."""

import os
import sys
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from pettingzoo import AECEnv
from pettingzoo.utils.wrappers import BaseParallelWrapper

from ..components.task import Task
from ..data.episode_file import Origin
from ..data.episode_writer import EpisodeWriter
from ..data.episodes import checked_episode, fault
from ..envs.env_args import parse_env_args
from ..envs.pettingzoo.args import ACTION_BINS, PettingZooArgs
from ..envs.pettingzoo.env import PettingZooEnv
from ..utils.errors import UsageError


class Recorder(BaseParallelWrapper):
    """A PettingZoo `ParallelEnv` that is `env`, and writes what is played to a new file at `path`.

    Each episode is written as it ends. One that `reset` or `close` cuts off is kept as unfinished.
    `action_bins` and `entities` are as in `env_args`.
    """

    def __init__(
        self,
        env: Any,
        path: str | os.PathLike[str],
        action_bins: int = ACTION_BINS,
        entities: dict[str, Any] | None = None,
    ) -> None:
        if isinstance(env, AECEnv) or not hasattr(env, "possible_agents") or callable(env):
            raise UsageError(f"A Recorder wraps a PettingZoo ParallelEnv, and not {env!r}.")
        super().__init__(env)
        self._name = str(getattr(env, "metadata", {}).get("name") or type(env).__name__)
        settings = {"action_bins": action_bins, "entities": entities, "time_limit": sys.maxsize}
        self._args = parse_env_args(PettingZooArgs, settings | {"key": self._name})
        self._writer = EpisodeWriter(path)
        self._as_arrays: PettingZooEnv | None = None
        self._rows: dict[str, list[Any]] = defaultdict(list)  # of the episode that is going on

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        self._finish(is_terminal=False)
        if self._writer.is_closed:
            raise UsageError("This Recorder is closed.")
        result = self.env.reset(seed=seed, **({} if options is None else {"options": options}))
        if self._as_arrays is None:
            self._as_arrays = PettingZooEnv(self.env, self._args, False, "sum", result)
        self._as_arrays.follow_reset(result)
        self._note(self._as_arrays)
        return result

    def step(self, actions: Mapping[Any, Any]) -> Any:
        if not (self._rows and self._as_arrays):
            raise UsageError("No episode is going on: call reset().")
        choices = self._choices(self._as_arrays, actions)
        result = self.env.step(actions)
        _, rewards, terminated, truncated, _ = self._as_arrays.follow_step(result)
        self._note(self._as_arrays, actions=choices, reward=rewards)
        if terminated or truncated:
            self._finish(terminated)
        return result

    def close(self) -> None:
        with self._writer:
            self._finish(is_terminal=False)
        if hasattr(self.env, "close"):
            self.env.close()

    def _choices(self, task: PettingZooEnv, actions: Mapping[Any, Any]) -> np.ndarray:
        """(N, P). A mistake is refused before the step is taken, and the episode can go on."""
        if missing := [agent for agent in task.acting_agents if agent not in actions]:
            raise UsageError(f"There is no action for {missing[0]!r}.")
        choices = task.spaces.team_actions({agent: actions[agent] for agent in task.acting_agents})
        choices = choices.reshape(task.n_agents, -1)
        masks = np.reshape(self._rows["avail_actions"][-1], (*choices.shape, -1))
        for row in np.argwhere(np.take_along_axis(masks, choices[..., None], -1) == 0)[:1, 0]:
            agent, step = task.spaces.agents[row], len(self._rows["obs"]) - 1
            problem = f"the action_mask of {agent!r} forbids {actions[agent]}"
            raise fault("actions", self._writer.n_episodes, problem, step)
        return choices

    def _note(self, task: PettingZooEnv, **done: Any) -> None:
        seen = {"obs": task.get_obs(), "avail_actions": task.get_avail_actions()}
        for name, row in (seen | {"state": task.get_state()} | done).items():
            self._rows[name].append(row)

    def _finish(self, is_terminal: bool) -> None:
        rows, self._rows = self._rows, defaultdict(list)
        if (task := self._as_arrays) and "reward" in rows:
            given = {name: np.array(values) for name, values in rows.items()}
            episode = checked_episode(given, is_terminal, self._writer.n_episodes)
            described = Task(task.get_env_info(), task.spaces.layout, task.spaces.to_json())
            self._writer.add(episode, Origin(self._name, described))
