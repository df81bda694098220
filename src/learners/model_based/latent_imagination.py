"""A latent world model as an environment, and the rollouts of a policy that reads its state."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from ...components.segments import Segments
from ...modules.agents.latent_actor import LatentActor
from ...modules.units import Units
from ...modules.world_models.latent import LatentWorldModel


class LatentStep(NamedTuple):
    state: Any  # the next one
    avail_actions: Tensor  # (B, N, A) bool, at least one per agent
    rewards: Tensor  # (B, N)
    continuations: Tensor  # (B, N)

    @property
    def continuation(self) -> Tensor:
        """The team's, (B,)."""
        return self.continuations.mean(-1)


class LatentEpisodes:
    """B episodes that go on from `state`."""

    @torch.no_grad()
    def __init__(self, model: LatentWorldModel, state: Any, generator: torch.Generator) -> None:
        self.model, self.state, self.generator = model, state, generator
        self.avail_actions = self._draw_masks()

    @torch.no_grad()
    def step(self, actions: Tensor) -> LatentStep:
        """Take `actions` (B, N)."""
        one_hot = F.one_hot(actions, self.model.layout.n_actions).float()
        self.state, rewards, continuations = self.model.step(self.state, one_hot, self.generator)
        self.avail_actions = self._draw_masks()
        return LatentStep(self.state, self.avail_actions, rewards, continuations)

    def _draw_masks(self) -> Tensor:
        """Where no action is drawn, the likeliest is available."""
        logits = self.model.availability(self.state)
        uniform = torch.rand(logits.shape, generator=self.generator, device=logits.device)
        drawn = uniform < logits.sigmoid()
        return drawn | (~drawn.any(-1, True) & (logits == logits.amax(-1, True)))


class LatentImagination(NamedTuple):
    """A world model, and what it takes to step it."""

    model: LatentWorldModel
    horizon: int
    units: Units  # the model works in standard ones

    @property
    def context_steps(self) -> int:
        return self.model.context_steps

    @torch.no_grad()
    def episodes(self, past: Segments, generator: torch.Generator) -> LatentEpisodes:
        state = self.model.start(self.model.remember(past, generator), self.horizon)
        return LatentEpisodes(self.model, state, generator)

    @torch.no_grad()
    def in_task_units(self, step: LatentStep) -> tuple[Tensor, Tensor]:
        """Its observations (B, N, O), and the mean of the agents' rewards (B,)."""
        obs = self.units.task_obs(self.model.decode(step.state), step.avail_actions)
        return obs, step.rewards.mean(-1) * self.units.reward_scale


class LatentRollouts(NamedTuple):
    features: Tensor  # (B, T + 1, N, F): what the actor read, and would read next
    avail_actions: Tensor  # (B, T, N, A) bool
    actions: Tensor  # (B, T, N), as are the rest
    log_probs: Tensor
    rewards: Tensor
    continuations: Tensor


@torch.no_grad()
def roll_out(episodes: LatentEpisodes, actor: LatentActor, n_steps: int) -> LatentRollouts:
    features, steps = [episodes.state.features], []
    for _ in range(n_steps):
        policy = actor(features[-1], episodes.avail_actions)
        actions = policy.sample(episodes.generator)
        outcome = episodes.step(actions)
        chosen = (policy.avail_actions, actions, policy.log_prob(actions))
        steps.append((*chosen, outcome.rewards, outcome.continuations))
        features.append(outcome.state.features)
    series = (features, *zip(*steps, strict=True))
    return LatentRollouts(*(torch.stack(each, 1) for each in series))
