"""An observation becomes z. A transformer over the agent's own (z, action) tokens gives h."""

from typing import NamedTuple, Self

import torch
from pydantic import NonNegativeFloat, PositiveInt, model_validator
from torch import Tensor, nn

from ....components.entity_layout import EntityLayout
from ....components.streams import Stream
from ....utils.errors import UsageError
from ....utils.maths import masked_mean
from ...nn.layers import TwoHotHead, TwoHotLimit
from ...nn.stacks import normalised_layers
from ...nn.transformer import CausalTransformer, KeyValueCache
from ..interface import Losses
from ..latent import (
    LatentSettings,
    LatentWorldModel,
    Transition,
    bernoulli_loss,
    categorical_kl,
    draw_latent,
)
from .teammates import TeammatePredictor, along_time

UNIFORM_SHARE = 0.01  # of each categorical, which bounds the KL


class StormSettings(LatentSettings):
    transformer_width: PositiveInt
    feed_forward_ratio: PositiveInt
    predict_teammates: bool
    teammate_width: PositiveInt
    context_steps: PositiveInt
    horizon: PositiveInt
    segment_length: PositiveInt
    two_hot_limit: TwoHotLimit
    avail_coef: NonNegativeFloat
    dynamics_coef: NonNegativeFloat
    representation_coef: NonNegativeFloat
    kl_floor: NonNegativeFloat

    def build_transformer(self, width: int) -> CausalTransformer:
        sizes = (width, self.transformer_layers, self.transformer_heads, self.segment_length)
        return CausalTransformer(*sizes, self.feed_forward_ratio, self.dropout)

    def idle_keys(self) -> set[str]:
        return set() if self.predict_teammates else {"teammate_width"}

    @model_validator(mode="after")
    def _sizes_fit(self) -> Self:
        for key in sorted({"transformer_width", "teammate_width"} - self.idle_keys()):
            if (width := getattr(self, key)) % self.transformer_heads:
                raise UsageError(
                    f"{key}={width}: it must be a multiple of transformer_heads.",
                    [key, "transformer_heads"],
                )
        if self.segment_length <= (rollout := self.context_steps + self.horizon):
            raise UsageError(
                f"segment_length={self.segment_length}: context_steps and horizon need "
                f"{rollout + 1} or more.",
                ["segment_length", "context_steps", "horizon"],
            )
        return self


class Window(NamedTuple):
    """The memory: the latest steps, with time after the agents' axis. Zeros precede an episode."""

    latents: Tensor  # (B, N, context + 1, Z), the last being the present one
    actions: Tensor  # (B, N, context, A)

    def then(self, actions: Tensor, latent: Tensor) -> "Window":
        pairs = zip(self, (latent, actions), strict=True)
        return Window(*(torch.cat([old[:, :, 1:], new[:, :, None]], 2) for old, new in pairs))


class State(NamedTuple):
    window: Window
    features: Tensor  # (B, N, F): z, h and the teammates' logits
    cache: KeyValueCache | None
    teammate_cache: KeyValueCache | None
    n_steps: int  # that the caches take after the context

    @property
    def latent(self) -> Tensor:
        return self.window.latents[:, :, -1]


class Storm(LatentWorldModel):
    def __init__(self, layout: EntityLayout, settings: StormSettings) -> None:
        super().__init__()
        self.layout, self.settings, self.context_steps = layout, settings, settings.context_steps
        n_agents, n_actions = layout.n_agents, layout.n_actions
        latent_size, width = settings.latent_size, settings.transformer_width

        def network(n_inputs: int, depth: int, n_outputs: int) -> nn.Module:
            layers = normalised_layers(n_inputs, settings.model_width, depth)
            return nn.Sequential(*layers, nn.Linear(settings.model_width, n_outputs))

        self.encoder = network(layout.obs_size, 3, latent_size)
        self.decoder = network(latent_size, 3, layout.obs_size)
        self.availability_head = network(latent_size, 2, n_actions)
        self.token = nn.Linear(latent_size + n_agents * n_actions, width)
        self.transformer = settings.build_transformer(width)
        self.prior = nn.Linear(width, latent_size)
        self.reward_trunk = nn.Sequential(*normalised_layers(width, settings.model_width, 2))
        self.reward_head = TwoHotHead(settings.model_width, settings.two_hot_limit)
        self.continuation_head = network(width, 2, 1)

        self.n_features, self.teammates = latent_size + width, None
        if settings.predict_teammates and n_agents > 1:
            transformer = settings.build_transformer(settings.teammate_width)
            self.teammates = TeammatePredictor(n_agents, n_actions, latent_size, transformer)
            self.n_features += (n_agents - 1) * n_actions

    def losses(self, stream: Stream, generator: torch.Generator) -> Losses:
        """A slot in which no step was taken is a blank token, as is the time before a start."""
        settings = self.settings
        posterior = self._probabilities(self.encoder(stream.obs))
        latents = draw_latent(posterior, generator)
        taken, went_on = ~stream.begins[:, 1:, None], stream.continues[:, 1:, None]
        history, actions = latents[:, :-1] * taken[..., None], stream.actions[:, 1:]
        hidden = self._hidden(history, actions, None)

        errors = (self.decoder(latents) - stream.obs).square().sum(-1)
        masks = bernoulli_loss(self.availability_head(latents), stream.avail_actions)
        rewards = self.reward_head.loss(self.reward_trunk(hidden), stream.rewards[:, 1:, None])
        endings = bernoulli_loss(self.continuation_head(hidden), went_on[..., None])
        losses = {
            "obs_loss": errors.mean(),
            "reward_loss": masked_mean(rewards, taken),
            "discount_loss": masked_mean(endings, taken),
        }
        if self.teammates:
            losses["teammate_loss"] = masked_mean(self.teammates.loss(history, actions), taken)

        # Returns weigh what follows a step by its continuation, so an ending's z is not predicted.
        target, prior = posterior[:, 1:].log(), self._probabilities(self.prior(hidden)).log()
        dynamics, representation = (
            masked_mean(categorical_kl(*pair).sum(-1), went_on)
            for pair in ((target.detach(), prior), (target, prior.detach()))
        )
        total = (
            sum(losses.values())
            + settings.avail_coef * masks.mean()
            + settings.dynamics_coef * dynamics.clamp(min=settings.kl_floor)
            + settings.representation_coef * representation.clamp(min=settings.kl_floor)
        )
        return Losses(total, losses | {"avail_loss": masks.mean(), "kl_loss": dynamics})

    def blank_memory(self, batch_size: int) -> Window:
        zeros, agents = self.token.bias.new_zeros, (batch_size, self.layout.n_agents)
        return Window(
            zeros(*agents, self.context_steps + 1, self.settings.latent_size),
            zeros(*agents, self.context_steps, self.layout.n_actions),
        )

    def observe(
        self, memory: Window, actions: Tensor, obs: Tensor, generator: torch.Generator | None
    ) -> Window:
        return memory.then(actions, draw_latent(self._probabilities(self.encoder(obs)), generator))

    def start(self, memory: Window, n_steps: int) -> State:
        latents, actions = (part.transpose(1, 2) for part in memory)
        cache = teammate_cache = None
        if n_steps:
            n_rows, n_positions = len(latents) * self.layout.n_agents, self.context_steps + n_steps
            cache = self.transformer.empty_cache(n_rows, n_positions)
            if self.teammates:
                teammate_cache = self.teammates.transformer.empty_cache(n_rows, n_positions + 1)
        hidden = self._hidden(latents[:, :-1], actions, cache)[:, -1]
        features = self._features(latents, hidden, teammate_cache)
        return State(memory, features, cache, teammate_cache, n_steps)

    def step(self, state: State, actions: Tensor, generator: torch.Generator) -> Transition:
        """It advances the caches in place. When they are full, it starts again from the window."""
        assert state.cache
        if state.cache.length == self.context_steps + state.n_steps:
            state = self.start(state.window, state.n_steps)
        hidden = self._hidden(state.latent[:, None], actions[:, None], state.cache)[:, 0]
        latent = draw_latent(self._probabilities(self.prior(hidden)), generator)
        features = self._features(latent[:, None], hidden, state.teammate_cache)
        return Transition(
            state._replace(window=state.window.then(actions, latent), features=features),
            self.reward_head(self.reward_trunk(hidden)),
            self.continuation_head(hidden)[..., 0].sigmoid(),
        )

    def decode(self, state: State) -> Tensor:
        return self.decoder(state.latent)

    def availability(self, state: State) -> Tensor:
        return self.availability_head(state.latent)

    def _hidden(self, latents: Tensor, actions: Tensor, cache: KeyValueCache | None) -> Tensor:
        """h after each step: (B, T, N, ...) -> (B, T, N, D)."""
        # Agent i's action is shifted by i * A, which is all that the model knows of who it is.
        own_block = torch.eye(self.layout.n_agents, device=actions.device)[..., None]
        shifted = (own_block * actions.unsqueeze(-2)).flatten(-2)
        return along_time(self.transformer, self.token(torch.cat([latents, shifted], -1)), cache)

    def _features(self, latents: Tensor, hidden: Tensor, cache: KeyValueCache | None) -> Tensor:
        """At the last of `latents` (B, T, N, Z), which follow those in the teammates' `cache`."""
        guesses = [self.teammates(latents, cache)[:, -1]] if self.teammates else []
        return torch.cat([latents[:, -1], hidden, *guesses], -1)

    def _probabilities(self, logits: Tensor) -> Tensor:
        """(..., G * C) -> (..., G, C)"""
        n_classes = self.settings.latent_classes
        probs = logits.unflatten(-1, (-1, n_classes)).softmax(-1)
        return (1 - UNIFORM_SHARE) * probs + UNIFORM_SHARE / n_classes
