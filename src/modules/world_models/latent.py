"""World models whose policy reads their own state, of which a categorical latent z is part."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from ...components.entity_layout import EntityLayout
from ...components.segments import Segments
from ...components.streams import Stream
from ...utils.randomness import sample_index
from ...utils.settings import Settings
from .interface import Losses


class LatentSettings(Settings):
    latent_groups: PositiveInt
    latent_classes: int = Field(ge=2)
    model_width: PositiveInt
    transformer_layers: PositiveInt
    transformer_heads: PositiveInt
    dropout: float = Field(ge=0, lt=1)

    @property
    def latent_size(self) -> int:
        return self.latent_groups * self.latent_classes


def draw_latent(probs: Tensor, generator: torch.Generator | None) -> Tensor:
    """One class of each group, with straight-through gradients: (..., G, C) -> (..., G * C).

    Without a generator it is the likeliest class.
    """
    fixed = probs.detach()
    classes = fixed.argmax(-1, True) if generator is None else sample_index(fixed, generator)
    one_hot = torch.zeros_like(fixed).scatter_(-1, classes, 1.0)
    return (one_hot + (probs - fixed) if probs.requires_grad else one_hot).flatten(-2)


def categorical_kl(log_p: Tensor, log_q: Tensor) -> Tensor:
    """KL(p ‖ q) of each group: (..., G, C) -> (..., G)."""
    return (log_p.exp() * (log_p - log_q)).sum(-1)


def bernoulli_loss(logits: Tensor, truths: Tensor) -> Tensor:
    """Summed over the last axis."""
    targets = truths.float().expand_as(logits)
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none").sum(-1)


class Transition(NamedTuple):
    """One imagined step."""

    state: Any
    rewards: Tensor  # (B, N): the team's, as each agent predicts it
    continuations: Tensor  # (B, N): likewise the probability that the episode goes on


class LatentWorldModel(nn.Module, ABC):
    """A *memory* sums up real steps, in tensors of (B, N, ...) that are zero before the first.

    A *state* can be stepped, and its `features` (B, N, F) are what actor and critic read.
    Actions are one-hot, (B, N, A). Dropout acts only in training mode.
    """

    layout: EntityLayout
    context_steps: int  # the real steps that it reads before a forecast
    n_features: int

    @abstractmethod
    def losses(self, stream: Stream, generator: torch.Generator) -> Losses: ...

    @abstractmethod
    def blank_memory(self, batch_size: int) -> Any: ...

    @abstractmethod
    def observe(
        self, memory: Any, actions: Tensor, obs: Tensor, generator: torch.Generator | None
    ) -> Any:
        """The memory after `actions` have led to `obs`. At an episode's start they are zeros."""

    @abstractmethod
    def start(self, memory: Any, n_steps: int) -> Any:
        """The present state. It expects `n_steps` steps, and unless that is 0 it can take more."""

    @abstractmethod
    def step(self, state: Any, actions: Tensor, generator: torch.Generator) -> Transition: ...

    @abstractmethod
    def decode(self, state: Any) -> Tensor:
        """The observations, (B, N, O)."""

    @abstractmethod
    def availability(self, state: Any) -> Tensor:
        """The logit that each action is available, (B, N, A)."""

    def remember(self, past: Segments, generator: torch.Generator) -> Any:
        """The memory at the end of `past`, whose padding is passed over."""
        taken = F.one_hot(past.actions, self.layout.n_actions) * past.valid[..., None, None]
        actions = F.pad(taken.float(), (0, 0, 0, 0, 1, 0))
        memory = self.blank_memory(len(past.obs))
        for t, obs in enumerate(past.obs.unbind(1)):
            if t:
                memory = forget_unless(past.valid[:, t - 1], memory)
            memory = self.observe(memory, actions[:, t], obs, generator)
        return memory


def forget_unless(kept: Tensor, memory: Any) -> Any:
    """`kept` is (B,)."""
    return pytree.tree_map(lambda part: part * kept.view(-1, *(part.ndim - 1) * [1]), memory)
