"""Translates between a task's dicts and the team's arrays. It needs no environment."""

from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Integral
from typing import Any, Literal, Self

import numpy as np
from gymnasium.spaces import Box, Dict, Discrete, Space, flatdim, flatten, unflatten

from ...components.entity_layout import NO_TARGET, EntityLayout
from ...utils.errors import UsageError
from ..entities import Part, entity_layout_from
from .actions import AgentActions, require_few_enough
from .args import ACTION_BINS
from .stored_spaces import nearest_member, space_from_json, space_to_json

MASK = "action_mask"
MAX_OBSERVATION_SIZE = 2048  # numbers. Each is a token to MACT, and no learner has a convolution.

# "beside observation": the task gives {"observation": x, "action_mask": m}, and declares x's space.
MaskSource = Literal["observation", "beside observation", "info"] | None


class TaskSpaces:
    """Row i of the team's arrays is `agents[i]`, and action 0 is that agent's first.

    An observation is flattened as Gymnasium does it, without its mask. Where agents' spaces differ,
    entries of one name share columns, and the rest is zeros. An absent agent observes zeros and
    has action 0 alone, which is never played. Actions of P parts are (N, P), and their masks lie
    side by side.
    """

    def __init__(
        self,
        agents: Iterable[Hashable],
        observation_spaces: Sequence[Space],
        action_spaces: Sequence[Space],
        masks_in: MaskSource = None,
        entities: Mapping[str, Any] | None = None,
        action_bins: int = ACTION_BINS,
    ) -> None:
        """`entities` declares them as in `env_args`. With None, not even a Box's rows are any."""
        self.agents = [int(name) if isinstance(name, Integral) else str(name) for name in agents]
        self.observation_spaces, self.action_spaces = list(observation_spaces), list(action_spaces)
        self.masks_in, self.entities, self.action_bins = masks_in, entities, action_bins
        self._rows = {str(agent): row for row, agent in enumerate(self.agents)}
        pairs = zip(self.agents, action_spaces, strict=True)
        self._actions = [AgentActions(agent, space, action_bins) for agent, space in pairs]
        self.action_parts = max(len(own.parts) for own in self._actions)
        self._n_choices = max(len(part) for own in self._actions for part in own.parts)
        require_few_enough("The team", self.action_parts, self._n_choices)
        self.continuous_actions = all(isinstance(space, Box) for space in action_spaces)
        self._observed = list(map(_without_mask, observation_spaces))
        parts, self._columns = _arrange(self._observed)
        self.obs_size = max(int(columns.max()) for columns in self._columns) + 1
        self.n_agents, self.n_actions = len(self.agents), self.action_parts * self._n_choices
        self.layout: EntityLayout | None = None
        if entities is not None:
            self.layout = self._layout(entities, parts)

    def to_json(self) -> dict[str, Any]:
        return {
            "agents": self.agents,
            "observation_spaces": list(map(space_to_json, self.observation_spaces)),
            "action_spaces": list(map(space_to_json, self.action_spaces)),
            "masks_in": self.masks_in,
            "entities": self.entities,
            "action_bins": self.action_bins,
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            stored["agents"],
            list(map(space_from_json, stored["observation_spaces"])),
            list(map(space_from_json, stored["action_spaces"])),
            stored["masks_in"],
            stored["entities"],
            stored["action_bins"],
        )

    def row(self, agent: Hashable) -> int:
        if str(agent) not in self._rows:
            raise UsageError(f"The agent {agent!r} is not among possible_agents, {self.agents}.")
        return self._rows[str(agent)]

    def to_arrays(
        self, observations: Mapping[Any, Any], infos: Mapping[Any, Any] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Observations (N, O) and masks (N, A). An agent without an observation is absent."""
        if infos is None and self.masks_in == "info":
            raise UsageError("This task gives its action masks in `infos`, so pass those too.")
        obs = np.zeros((self.n_agents, self.obs_size), np.float32)
        masks = np.zeros((self.n_agents, self.action_parts, self._n_choices), bool)
        for agent, observation in observations.items():
            row = self.row(agent)
            obs[row, self._columns[row]] = self._flatten(row, observation)
            mask = mask_in(observation)
            mask = mask_in((infos or {}).get(agent)) if mask is None else mask
            for part, allowed in enumerate(self._actions[row].masks_by_part(mask)):
                masks[row, part, : len(allowed)] = allowed
        masks[~masks.any(2), 0] = True  # as Gymnasium samples from an empty mask
        return obs, masks.reshape(self.n_agents, -1)

    def to_dicts(
        self, obs: np.ndarray, masks: np.ndarray, agents: Iterable[Hashable]
    ) -> tuple[dict[Any, Any], dict[Any, dict[str, Any]]]:
        """The nearest observations of `agents` in the task's own form, and their infos."""
        observations, infos = {}, {}
        for agent in agents:
            row = self.row(agent)
            mask = self._actions[row].task_mask(masks[row].reshape(self.action_parts, -1))
            observation = nearest_member(self._observed[row], obs[row, self._columns[row]])
            space = self.observation_spaces[row]
            if isinstance(space, Dict) and MASK in space.spaces:
                observation[MASK] = _as_member(space[MASK], mask)
            elif self.masks_in == "beside observation":
                observation = {"observation": observation, MASK: mask}
            observations[agent], infos[agent] = observation, {} if mask is None else {MASK: mask}
        return observations, infos

    def task_actions(self, actions: Any, agents: Iterable[Hashable]) -> dict[Any, Any]:
        """From the team's actions to those of `agents`, as the task takes them."""
        rows = {agent: self.row(agent) for agent in agents}
        return {agent: self._actions[row].to_task(actions[row]) for agent, row in rows.items()}

    def team_actions(self, actions: Mapping[Any, Any]) -> np.ndarray:
        """From the task's actions to the team's."""
        choices = np.zeros((self.n_agents, self.action_parts), np.int64)
        for agent, action in actions.items():
            own = self._actions[self.row(agent)].from_task(action)
            choices[self.row(agent), : len(own)] = own
        return choices if self.action_parts > 1 else choices[:, 0]

    def action_values(self) -> np.ndarray:
        """What each choice stands for in the task, padded with zeros: (N, P, choices)."""
        is_real = any(part.dtype.kind == "f" for own in self._actions for part in own.parts)
        shape = (self.n_agents, self.action_parts, self._n_choices)
        values = np.zeros(shape, np.float32 if is_real else np.int64)
        for row, own in enumerate(self._actions):
            for index, part in enumerate(own.parts):
                values[row, index, : len(part)] = part
        return values

    def _layout(self, entities: Mapping[str, Any], parts: dict[str, Part]) -> EntityLayout | None:
        """Only Discrete actions can aim at entities."""
        discrete = [space for space in self.action_spaces if isinstance(space, Discrete)]
        if len(discrete) == self.n_agents:
            ranges = [range(int(s.start), int(s.start) + int(s.n)) for s in discrete]
            return entity_layout_from(entities, parts, self.obs_size, ranges)
        layout = entity_layout_from(entities, parts, self.obs_size, [range(0)] * self.n_agents)
        unaimed = ((NO_TARGET,) * self.n_actions,) * self.n_agents
        return layout and replace(layout, action_targets=unaimed)

    def _flatten(self, row: int, observation: Any) -> np.ndarray:
        try:
            if self.masks_in == "beside observation":
                observation = observation["observation"]
            flat = np.asarray(flatten(self._observed[row], observation))
            return flat.reshape(len(self._columns[row]))
        except (IndexError, KeyError, TypeError, ValueError) as error:
            raise UsageError(
                f"{self.agents[row]}'s observation does not fit its observation_space, "
                f"{self.observation_spaces[row]}: {error!r}."
            ) from error


def mask_in(holder: Any) -> Any:
    """The mask in one agent's observation or info, or None."""
    return holder.get(MASK) if isinstance(holder, Mapping) else None


def _as_member(space: Space, mask: Any) -> Any:
    """A space of masks is one vector, or a Tuple of them."""
    return unflatten(space, np.ones(flatdim(space)) if mask is None else np.hstack(mask))


def _without_mask(space: Space) -> Space:
    """A mask that is all there is to observe stays."""
    if isinstance(space, Dict) and len(space) > 1:
        return Dict([(key, part) for key, part in space.items() if key != MASK])
    return space


def _leaves(space: Space, name: str = "") -> Iterator[tuple[str, Space]]:
    if isinstance(space, Dict):
        for key, part in space.items():
            yield from _leaves(part, f"{name}/{key}" if name else str(key))
    else:
        yield name, space


def _arrange(spaces: Sequence[Space]) -> tuple[dict[str, Part], list[np.ndarray]]:
    """Where each named entry lies in a row, and the columns that each agent fills."""
    leaves = [dict(_leaves(space)) for space in spaces]
    parts, size = {}, 0
    for name in dict.fromkeys(name for own in leaves for name in own):
        versions = [own[name] for own in leaves if name in own]
        widest = max(versions, key=_flat_size)
        width, shape = _flat_size(widest), widest.shape or ()
        alike = all(isinstance(v, Box) and v.shape[1:] == shape[1:] for v in versions)
        parts[name] = Part(size, shape if name and alike else (width,))
        size += width
    if not 0 < size <= MAX_OBSERVATION_SIZE:
        raise UsageError(
            f"An observation flattens to {size:,} numbers, and must have 1 to "
            f"{MAX_OBSERVATION_SIZE:,}: {max(spaces, key=_flat_size)}. Images are not supported. "
            "Observe features, such as positions, in place of pixels, and make a large Discrete "
            "a Box, since it flattens to one number for each value."
        )
    return parts, [
        np.concatenate([parts[name].start + np.arange(flatdim(leaf)) for name, leaf in own.items()])
        for own in leaves
    ]


def _flat_size(space: Space) -> int:
    if not (isinstance(space, Space) and space.is_np_flattenable):
        raise UsageError(
            f"The observation space {space} does not flatten to a vector of one size. Use a Box "
            "with a row for as many entities as there can be, and zeros for the absent ones."
        )
    return flatdim(space)
