"""A PettingZoo parallel task behind EPyMARL's environment interface."""

import warnings
from collections import defaultdict
from collections.abc import Hashable, Mapping
from statistics import fmean
from typing import Any

import numpy as np
from gymnasium.spaces import Dict

from ...utils.errors import UsageError, unknown_choice
from ..gymnasium_api import checked_reset, checked_step
from ..infos import numbers_in
from ..multiagentenv import MultiAgentEnv, StepResult
from ..smac.actions import joint_action, require_available
from .args import PettingZooArgs
from .keys import short_name
from .particles import particle_entities
from .spaces import MASK, MaskSource, TaskSpaces, mask_in
from .state import TaskState

LONGEST_EPISODE = 10_000  # steps, without a time_limit: a task that never ends must not hang a run


class PettingZooEnv(MultiAgentEnv):
    """Each episode gets a seed of its own, so one generator's state is all that resume needs."""

    def __init__(
        self,
        task: Any,
        args: PettingZooArgs,
        common_reward: bool,
        reward_scalarisation: str,
        first_reset: Any = None,
    ) -> None:
        """Whoever plays `task` themselves gives what its `first_reset` returned.

        They then call `follow_reset` and `follow_step` in place of `reset` and `step`.
        """
        if reward_scalarisation not in ("sum", "mean"):
            raise unknown_choice("reward_scalarisation", reward_scalarisation, ("sum", "mean"))
        self.task, self._name = task, short_name(args.key)
        self._common_reward, self._reward_scalarisation = common_reward, reward_scalarisation
        self.episode_limit = args.time_limit or LONGEST_EPISODE
        self.length_is_known = args.time_limit is not None
        self._seed, self._random = args.seed, np.random.default_rng(args.seed)
        self._done: set[Hashable] = set()
        self._seen: dict[Any, Any] = {}  # the observations of those who act next
        self._infos: dict[Any, Any] = {}  # the last that each agent gave

        # Only an episode shows where the masks are, and how large the state is.
        observations, infos = self._checked_reset(first_reset or task.reset(seed=args.seed))
        self.spaces = self._read_spaces(observations, infos, args)
        self.n_agents = self.spaces.n_agents
        self._state = TaskState(task, self.n_agents * self.spaces.obs_size)
        self._begin(observations, infos)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[np.ndarray], dict[str, Any]]:
        self.seed(seed)
        episode_seed = int(self._random.integers(2**31)) if seed is None else seed
        given = {} if options is None else {"options": options}
        self.follow_reset(self.task.reset(seed=episode_seed, **given))
        return self.get_obs(), {}

    def follow_reset(self, result: Any) -> None:
        self._begin(*self._checked_reset(result))

    def step(self, actions: Any) -> StepResult:
        n_choosers = self.n_agents * self.spaces.action_parts
        chosen: Any = joint_action(actions, n_choosers)
        require_available(chosen, self._masks.reshape(n_choosers, -1).tolist())
        chosen = np.reshape(chosen, (self.n_agents, -1))
        return self.follow_step(self.task.step(self.spaces.task_actions(chosen, self._seen)))

    def follow_step(self, result: Any) -> StepResult:
        observations, rewards, terminations, truncations, infos = checked_step(result, self._name)
        self._require_dicts(observations, rewards, terminations, truncations)
        infos = infos if isinstance(infos, Mapping) else {}
        self._steps += 1
        self._infos.update(infos)
        stopped = {agent for agent, flag in terminations.items() if flag}
        cut_short = {agent for agent, flag in truncations.items() if flag} - stopped
        self._done = (self._done - observations.keys()) | stopped | cut_short

        listed = self._listed(observations)
        ended = self._done.issuperset(listed)
        terminated = ended and not cut_short
        truncated = not terminated and (ended or self._out_of_time())
        # A value is bootstrapped from the last observations, though PettingZoo lists nobody.
        present = (stopped if terminated else cut_short) if ended else listed
        if truncated:  # some tasks give no last observation, and zeros would mean that all had left
            observations = {**self._seen, **observations}
        self._observe(observations, infos, present, ended)
        info = self._summary() if terminated or truncated else {}
        return self.get_obs(), self._pay(rewards), terminated, truncated, info

    @property
    def acting_agents(self) -> list[Hashable]:
        return list(self._seen)

    def get_obs(self) -> list[np.ndarray]:
        return list(self._obs)

    def get_obs_size(self) -> int:
        return self.spaces.obs_size

    def get_state(self) -> np.ndarray:
        return self._state.values

    def get_state_size(self) -> int:
        return len(self._state.values)

    def get_avail_actions(self) -> list[list[int]]:
        return self._masks.astype(int).tolist()

    def get_total_actions(self) -> int:
        return self.spaces.n_actions

    def get_env_info(self) -> dict[str, int]:
        parts = {key: getattr(self.spaces, key) for key in ("action_parts", "continuous_actions")}
        return super().get_env_info() | parts

    def seed(self, seed: int | None = None) -> int | None:
        if seed is not None:
            self._seed, self._random = seed, np.random.default_rng(seed)
        return self._seed

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._random.bit_generator.state}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._random.bit_generator.state = state["rng"]

    def render(self) -> None:
        self.task.render()

    def save_replay(self) -> None:
        raise UsageError("PettingZoo tasks save no replays: `mact watch` records an episode.")

    def close(self) -> None:
        if hasattr(self.task, "close"):
            self.task.close()

    def _checked_reset(self, result: Any) -> tuple[Any, Any]:
        observations, infos = checked_reset(result, self._name)
        self._require_dicts(observations)
        return observations, infos if isinstance(infos, Mapping) else {}

    def _read_spaces(self, observations: Any, infos: Any, args: PettingZooArgs) -> TaskSpaces:
        agents = list(getattr(self.task, "possible_agents", ()))
        if not agents:
            raise UsageError(f"{self._name} needs possible_agents: all who can ever take part.")
        observation_spaces = list(map(self.task.observation_space, agents))
        masks_in: MaskSource = None
        if any(isinstance(space, Dict) and MASK in space.spaces for space in observation_spaces):
            masks_in = "observation"
        elif any(mask_in(each) is not None for each in observations.values()):
            wrapped = all(each.keys() == {"observation", MASK} for each in observations.values())
            declared = any(
                isinstance(space, Dict) and "observation" in space.spaces
                for space in observation_spaces
            )
            masks_in = "beside observation" if wrapped and not declared else "observation"
        elif any(mask_in(info) is not None for info in infos.values()):
            masks_in = "info"
        entities = None
        if args.entities is not False:
            own = getattr(self.task, "metadata", {}).get("entities") or particle_entities(self.task)
            entities = own | (args.entities or {})
        action_spaces = list(map(self.task.action_space, agents))
        return TaskSpaces(
            agents, observation_spaces, action_spaces, masks_in, entities, args.action_bins
        )

    def _begin(self, observations: Any, infos: Any) -> None:
        self._steps = 0
        self._done, self._infos = set(), {}
        self._observe(observations, infos, self._listed(observations), ended=False)

    def _listed(self, observations: Any) -> list[Hashable]:
        return list(getattr(self.task, "agents", observations))

    def _observe(self, observations: Any, infos: Any, present: Any, ended: bool) -> None:
        self._seen = {agent: observations[agent] for agent in present if agent in observations}
        self._obs, self._masks = self.spaces.to_arrays(self._seen, infos)
        self._state.update(self._obs, ended)

    def _out_of_time(self) -> bool:
        if self._steps == self.episode_limit and not self.length_is_known:
            warnings.warn(
                f"{self._name} did not end within {LONGEST_EPISODE:,} steps, so its episode was "
                "cut there. Set env_args.time_limit to choose the length.",
                stacklevel=1,
            )
        return self._steps >= self.episode_limit

    def _pay(self, rewards: Mapping[Any, Any]) -> float | list[float]:
        paid = np.zeros(self.n_agents)
        for agent, reward in rewards.items():
            if reward is None or np.size(reward) != 1:
                raise UsageError(f"{agent}'s reward is {reward!r}, and it must be one number.")
            paid[self.spaces.row(agent)] = np.asarray(reward).item()
        if not self._common_reward:
            return paid.tolist()
        return float(paid.sum() if self._reward_scalarisation == "sum" else paid.mean())

    def _summary(self) -> dict[str, float]:
        """Each number in the infos, averaged over the agents that gave it."""
        values = defaultdict(list)
        for info in (self._infos, *self._infos.values()):
            for key, number in numbers_in(info).items():
                values[key].append(number)
        if "episode_limit" in values:  # to the runner, that name says that time ran out
            values["info_episode_limit"] = values.pop("episode_limit")
        return {key: fmean(numbers) for key, numbers in values.items() if key != MASK}

    def _require_dicts(self, *results: Any) -> None:
        for result in results:
            if not isinstance(result, Mapping):
                raise UsageError(
                    f"{self._name} gave a {type(result).__name__} where PettingZoo has a dict. "
                    "Observations, rewards, terminations and truncations are each keyed by agent."
                )
