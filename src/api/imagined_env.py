"""A run's world model, behind PettingZoo's interface."""

from collections.abc import Collection, Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from types import SimpleNamespace
from typing import Any, ClassVar

import numpy as np
import torch
from gymnasium.spaces import Space
from pettingzoo import ParallelEnv

from ..components.episode_buffer import EpisodeBatch
from ..controllers.latent_controller import LatentController
from ..data.sequence_replay import SequenceReplay, episode_starts
from ..experiment.resume_points import ResumePoints
from ..experiment.stored_run import StoredRun
from ..learners.model_based.forecasts import Forecaster
from ..learners.model_based.imagination import Imagination
from ..learners.model_based.latent_imagination import LatentImagination
from ..trained import naming_unregistered, untrained_controller
from ..utils.errors import UsageError
from .steps import checked_arrays, spaces_of

HISTORY_FORM = (
    'A history is a list of steps, each a dict of "observations", "actions" and, if the task has '
    'them, "masks" or "infos". The last step, from which the model goes on, needs no actions.'
)


class ImaginedEnv(ParallelEnv):
    """Every agent stays until the episode ends. One that is dead or absent has a single action.

    The model predicts the team's reward. Each agent gets an equal part of it, such that
    `reward_scalarisation` gives it back, and finds the whole under "team_reward" in its info.
    """

    metadata: ClassVar[dict[str, Any]] = {"name": "imagined_v0", "render_modes": []}
    render_mode = None

    def __init__(self, stored: StoredRun) -> None:
        mac, self._task, args = untrained_controller(stored)
        self._imagination = _load_imagination(stored, mac, args)
        self._stored, self._layout, self._spaces = stored, mac.layout, spaces_of(self._task)
        self._generator = torch.Generator().manual_seed(args.seed)
        self.possible_agents = list(self._spaces.agents)
        self.agents: list[Any] = []
        self._share = 1 / len(self.possible_agents) if args.reward_scalarisation == "sum" else 1

    def observation_space(self, agent: Any) -> Space:
        return self._spaces.observation_spaces[self._spaces.row(agent)]

    def action_space(self, agent: Any) -> Space:
        return self._spaces.action_spaces[self._spaces.row(agent)]

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """From the first step of a real episode of the run, or from `options["history"]`."""
        if seed is not None:
            self._generator.manual_seed(int(seed))
        history = (options or {}).get("history")
        batch = self._as_batch(self._a_real_start() if history is None else history)
        self._steps = batch.max_seq_length - 1
        replay = SequenceReplay(batch.max_seq_length, 1, self._layout, "cpu")
        replay.add(self._imagination.units.standard_batch(batch))
        n_past = self._imagination.context_steps
        past = replay.around(torch.tensor([[self._steps]]), n_past, n_past)
        self._episode = self._imagination.episodes(past, self._generator)
        self.agents = list(self.possible_agents)
        obs, masks = (batch[key][0, -1].numpy() for key in ("obs", "avail_actions"))
        return self._spaces.to_dicts(obs, masks, self.agents)

    def step(self, actions: Mapping[Any, Any]) -> tuple[Any, Any, Any, Any, Any]:
        if not self.agents:
            raise UsageError("No episode is going on: call reset().")
        agents, self._steps = self.agents, self._steps + 1
        outcome = self._episode.step(torch.from_numpy(self._spaces.team_actions(actions))[None])
        seen, earned = self._imagination.in_task_units(outcome)
        obs, masks = seen[0].numpy(), outcome.avail_actions[0].numpy()
        observations, infos = self._spaces.to_dicts(obs, masks, agents)
        reward, continuation = earned.item(), outcome.continuation.item()
        for info in infos.values():
            info |= {"team_reward": reward, "continuation": continuation}
        terminated = torch.rand((), generator=self._generator).item() >= continuation
        truncated = not terminated and self._steps >= self._task.info["episode_limit"]
        self.agents = [] if terminated or truncated else agents
        results = (reward * self._share, terminated, truncated)
        rewards, terminations, truncations = (dict.fromkeys(agents, each) for each in results)
        return observations, rewards, terminations, truncations, infos

    def _a_real_start(self) -> list[dict[str, Any]]:
        index = torch.randint(len(self._starts), (), generator=self._generator)
        obs, masks = self._starts[index]
        obs = self._imagination.units.task_obs(obs, masks)
        return [{"observations": obs.numpy(), "masks": masks.numpy()}]

    @cached_property
    def _starts(self) -> list[tuple[torch.Tensor, torch.Tensor]]:
        state, _ = ResumePoints(self._stored.folder, self._stored.config).load()
        if not (starts := episode_starts(state["learner"]["sequence_replay"]) if state else []):
            raise UsageError(
                f"{self._stored.folder / 'resume'} holds no real episode to start from. "
                f'Give options={{"history": ...}}. {HISTORY_FORM}'
            )
        return starts

    def _as_batch(self, history: Sequence[Mapping[str, Any]]) -> EpisodeBatch:
        if not _is_history(history):
            raise UsageError(HISTORY_FORM)
        batch = self._task.empty_batch(common_reward=True, n_slots=len(history))
        for t, step in enumerate(history):
            given = (step["observations"], step.get("masks"), step.get("infos"))
            obs, masks = checked_arrays(self._task, *given, lambda: self._spaces)
            batch.update({"obs": obs, "avail_actions": masks}, ts=t)
            if t < len(history) - 1:
                batch.update({"actions": self._indices(step["actions"])}, ts=t)
        return batch

    def _indices(self, actions: Any) -> np.ndarray:
        if not isinstance(actions, Mapping):
            if not isinstance(actions, Collection) or len(actions) != len(self.possible_agents):
                raise UsageError(f"{actions} is not an action for each of {self.possible_agents}.")
            actions = dict(zip(self.possible_agents, actions, strict=True))
        return self._spaces.team_actions(actions)


def _load_imagination(stored: StoredRun, mac: Any, args: SimpleNamespace) -> Forecaster:
    if isinstance(mac, LatentController):
        stored.load_newest(mac, args.units)
        return LatentImagination(mac.world_model, args.horizon, args.units)
    if not hasattr(mac, "build_world_model"):
        raise UsageError(
            f"{args.name} learns no world model of observations and rewards, so there is nothing "
            "to imagine."
        )
    with naming_unregistered(stored.config):
        model = mac.build_world_model(args).eval()
    stored.load_newest(mac, args.units, world_model=model)
    return Imagination(model, mac.views_of, args.horizon, nullcontext(), args.units)


def _is_history(steps: Any) -> bool:
    return (
        isinstance(steps, Sequence)
        and len(steps) > 0
        and all(isinstance(step, Mapping) and "observations" in step for step in steps)
        and all("actions" in step for step in steps[:-1])
    )
