"""A world model as an environment, and a policy's rollouts in it."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ...components.segments import Segments
from ...modules.agents.mact_actor import MACTActor
from ...modules.entity_encoder import PolicyInputs
from ...modules.units import Units
from ...modules.views import AgentView
from ...modules.world_models.interface import Prediction, WorldModel


class Imagination(NamedTuple):
    """A world model, and what it takes to step it."""

    model: WorldModel
    views_of: Callable[[Segments], AgentView]  # what the agents know along real steps
    horizon: int  # the most steps that the model's memory takes after its context
    autocast: AbstractContextManager[Any]
    units: Units  # the model works in standard ones

    @property
    def context_steps(self) -> int:
        return self.model.context_steps

    def episodes(self, past: Segments, generator: torch.Generator) -> "ImaginedEpisodes":
        return ImaginedEpisodes(self, past, generator)

    def in_task_units(self, step: Prediction) -> tuple[Tensor, Tensor]:
        """Its observations (B, N, O) and reward (B,)."""
        obs = self.units.task_obs(step.view.obs, step.avail_actions)
        return obs, step.reward * self.units.reward_scale


class ImaginedEpisodes:
    """B episodes that go on from the end of `past`, which holds the model's context or more.

    They can be stepped for ever: when the memory is full, it starts again from the latest steps.
    """

    latents: Tensor | None  # (B, N, 2, D): the last step's h and e
    _memory: Any
    _steps_held: int

    @torch.no_grad()
    def __init__(
        self, imagination: Imagination, past: Segments, generator: torch.Generator
    ) -> None:
        self.imagination, self.generator = imagination, generator
        history = imagination.views_of(past)
        self.views = [history.at(t) for t in range(past.obs.shape[1])]  # the newest is the present
        self.avail_actions = past.avail_actions[:, -1]
        self._read_context()

    @torch.no_grad()
    def step(self, actions: Tensor) -> Prediction:
        """Take `actions` (B, N)."""
        if self._steps_held == self.imagination.horizon:
            self._read_context()
        with self.imagination.autocast:
            outcome = self.imagination.model.step(
                self._memory, self.views[-1], actions, self.generator
            )
        self.views = [*self.views[1:], outcome.view]
        self.avail_actions, self.latents = outcome.avail_actions, outcome.latents
        self._steps_held += 1
        return outcome

    def _read_context(self) -> None:
        with self.imagination.autocast:
            self._memory, self.latents = self.imagination.model.start_from(self.views)
        self._steps_held = 0


class Rollouts(NamedTuple):
    inputs: list[PolicyInputs]  # T + 1 of (B, N, ...): what the actor read, and would read next
    avail_actions: Tensor  # (B, T, N, A) bool
    actions: Tensor  # (B, T, N)
    log_probs: Tensor  # (B, T, N)
    rewards: Tensor  # (B, T)
    continuations: Tensor  # (B, T)


def imagine(
    imagination: Imagination, actor: MACTActor, past: Segments, generator: torch.Generator
) -> Rollouts:
    """From the end of `past`, which is long enough for the actor's and the model's memory."""
    n_turns = -(-len(past.obs) // (imagination.model.rollouts_at_once or len(past.obs)))
    shares = zip(*(field.chunk(n_turns) for field in past), strict=True)
    turns = [
        roll_out(ImaginedEpisodes(imagination, Segments(*share), generator), actor)
        for share in shares
    ]
    return _joined(turns) if n_turns > 1 else turns[0]


@torch.inference_mode()
def roll_out(episodes: ImaginedEpisodes, actor: MACTActor) -> Rollouts:
    """The actor runs outside the model's autocast: PPO's ratios need it in full precision."""
    inputs, steps = [actor.read(episodes.views, episodes.latents)], []
    for _ in range(episodes.imagination.horizon):
        policy = actor(inputs[-1], episodes.avail_actions)
        actions = policy.sample(episodes.generator)
        outcome = episodes.step(actions)
        chosen = (policy.avail_actions, actions, policy.log_prob(actions))
        steps.append((*chosen, outcome.reward, outcome.continuation))
        inputs.append(actor.read(episodes.views, episodes.latents))
    return Rollouts(inputs, *(torch.stack(series, dim=1) for series in zip(*steps, strict=True)))


def _joined(turns: list[Rollouts]) -> Rollouts:
    inputs, *rest = zip(*turns, strict=True)
    steps = (zip(*step, strict=True) for step in zip(*inputs, strict=True))
    return Rollouts([PolicyInputs(*map(torch.cat, step)) for step in steps], *map(torch.cat, rest))
