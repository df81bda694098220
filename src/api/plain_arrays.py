"""Writing an episode file from arrays."""

import os
from collections.abc import Sized
from numbers import Integral
from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, Space

from ..components.task import Task
from ..data.episode_file import Origin
from ..data.episode_writer import EpisodeWriter
from ..data.episodes import Episode, checked_episode, fault
from ..envs.env_args import parse_env_args
from ..envs.pettingzoo.args import ACTION_BINS, PettingZooArgs
from ..envs.pettingzoo.spaces import TaskSpaces
from ..utils.errors import UsageError


def write_episodes(
    path: str | os.PathLike[str],
    observations: Any,
    actions: Any,
    rewards: Any,
    *,
    action_space: int | Space,
    terminated: Any,
    masks: Any = None,
    states: Any = None,
    action_bins: int = ACTION_BINS,
    entities: dict[str, Any] | None = None,
) -> None:
    """Write a new episode file. Each array has an entry for each episode, of L steps and N agents.

    Args:
        observations: (L + 1, N, ...), with what was seen at the end. After a true ending L will do.
        actions: (L, N, ...), members of `action_space`.
        rewards: (L,) for the team, or (L, N).
        action_space: Each agent's: a number of actions, or a Gymnasium space.
        terminated: Whether the task ended, and was not cut off. One flag, or one for each episode.
        masks: (L + 1, N, actions). Without them every action is available.
        states: (L + 1, ...), which only mixers read.
        action_bins: As in `env_args`.
        entities: Likewise.
    """
    writer = EpisodeWriter(path)
    settings = {"key": "arrays", "action_bins": action_bins, "entities": entities}
    args = parse_env_args(PettingZooArgs, settings)
    given = {"obs": observations, "actions": actions, "reward": rewards}
    given |= {k: v for k, v in {"avail_actions": masks, "state": states}.items() if v is not None}
    n_episodes = _count_episodes(
        given | ({"terminated": terminated} if np.ndim(terminated) else {})
    )
    spaces = _spaces(_array("obs", observations, 0), action_space, args)
    info = {
        "n_agents": spaces.n_agents,
        "n_actions": spaces.n_actions,
        "obs_shape": spaces.obs_size,
        "state_shape": 0,  # this and the limit are read from the arrays
        "episode_limit": 0,
        "action_parts": spaces.action_parts,
        "continuous_actions": spaces.continuous_actions,
    }
    origin = Origin(None, Task(info, spaces.layout, spaces.to_json()))
    try:
        with writer:
            for number, is_terminal in enumerate(np.broadcast_to(terminated, n_episodes)):
                arrays = {field: _array(field, each, number) for field, each in given.items()}
                writer.add(_episode(arrays, spaces, bool(is_terminal), number), origin)
    except BaseException:
        if writer.n_episodes:  # the caller still has them all, and a part could pass for the whole
            writer.path.unlink()
        raise


def _count_episodes(fields: dict[str, Any]) -> int:
    for field, episodes in fields.items():
        if not (isinstance(episodes, Sized) and len(episodes)):
            raise UsageError(f"{field} must be a list or an array, with an entry for each episode.")
        if len(episodes) != len(fields["obs"]):
            raise UsageError(f"{field} has {len(episodes)} episodes, and obs {len(fields['obs'])}.")
    return len(fields["obs"])


def _array(field: str, episodes: Any, number: int) -> np.ndarray:
    try:
        return np.array(np.asarray(episodes[number]), np.float64, ndmin=1)
    except (LookupError, RuntimeError, TypeError, ValueError) as error:
        raise fault(field, number, f"it is not an array of numbers: {error}") from None


def _spaces(obs: np.ndarray, action_space: int | Space, args: PettingZooArgs) -> TaskSpaces:
    if obs.ndim < 3 or not obs.size:
        raise fault("obs", 0, f"its shape is {obs.shape}, and must be (steps + 1, agents, ...)")
    if isinstance(action_space, Integral) and int(action_space) > 0:
        action_space = Discrete(int(action_space))
    agents = [f"agent_{index}" for index in range(obs.shape[1])]
    observed = Box(-np.inf, np.inf, (obs[0, 0].size,))
    spaces: list[list[Any]] = [[space] * len(agents) for space in (observed, action_space)]
    return TaskSpaces(agents, spaces[0], spaces[1], None, args.entities or None, args.action_bins)


def _episode(arrays: Episode, spaces: TaskSpaces, is_terminal: bool, number: int) -> Episode:
    if (shape := arrays["actions"].shape)[1:2] != (spaces.n_agents,):
        problem = f"its shape is {shape}, and must be (steps, {spaces.n_agents} agents, ...)"
        raise fault("actions", number, problem)
    choices = []
    for step, joint in enumerate(arrays["actions"]):
        try:
            choices.append(spaces.team_actions(dict(zip(spaces.agents, joint, strict=True))))
        except UsageError as error:
            raise fault("actions", number, str(error).rstrip("."), step) from None
    everything = np.ones((len(arrays["obs"]), spaces.n_agents, spaces.n_actions))
    masks = arrays.get("avail_actions", everything)
    if masks.shape[2:] != (spaces.n_actions,):
        problem = f"its shape is {masks.shape}, and must end in {spaces.n_actions} actions"
        raise fault("avail_actions", number, problem)
    # Where an action's parts differ in size, the smaller ones are padded with choices that are not.
    _, exists = spaces.to_arrays(dict.fromkeys(spaces.agents, np.zeros(spaces.obs_size)))
    translated = {"actions": np.array(choices), "avail_actions": masks * exists[0]}
    return checked_episode(arrays | translated, is_terminal, number)
