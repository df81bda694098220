"""Each agent has a latent z and a GRU state h. All of them exchange (z, action) at every step."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from pydantic import Field, ValidationInfo, field_validator
from torch import Tensor, nn

from ....components.entity_layout import EntityLayout
from ....components.streams import Stream
from ....utils.settings import Fraction
from ...nn.layers import mlp
from ...nn.stacks import IndexedEncoder, hidden_layers, initialise_matrices
from ..interface import Losses
from ..latent import (
    LatentSettings,
    LatentWorldModel,
    Transition,
    bernoulli_loss,
    categorical_kl,
    draw_latent,
    forget_unless,
)


class RSSMSettings(LatentSettings):
    segment_length: int = Field(ge=4)
    kl_balance: Fraction

    @field_validator("transformer_heads")
    @classmethod
    def _heads_divide_width(cls, n_heads: int, info: ValidationInfo) -> int:
        if info.data.get("model_width", n_heads) % n_heads:
            raise ValueError("it must divide model_width")
        return n_heads


class State(NamedTuple):
    """It is the memory too."""

    latent: Tensor  # (..., N, G * C): z
    hidden: Tensor  # (..., N, D): h

    @property
    def features(self) -> Tensor:
        return torch.cat(self, -1)


class RSSM(LatentWorldModel):
    def __init__(self, layout: EntityLayout, settings: RSSMSettings) -> None:
        super().__init__()
        self.layout, self.settings = layout, settings
        width, latent_size, n_actions = settings.model_width, settings.latent_size, layout.n_actions
        self.n_features = latent_size + width
        # A segment's first step gives only its action, and its last only the next h.
        self.context_steps = settings.segment_length - 3

        def head(n_outputs: int) -> nn.Module:
            layers = hidden_layers(self.n_features, width, 2, nn.ELU)
            return nn.Sequential(*layers, nn.Linear(width, n_outputs))

        self.encoder = nn.Sequential(
            *hidden_layers(layout.obs_size, width, 3), nn.Linear(width, width)
        )
        self.message = nn.Linear(n_actions + latent_size, width)
        self.communication = IndexedEncoder(
            layout.n_agents,
            width,
            settings.transformer_layers,
            settings.transformer_heads,
            settings.dropout,
        )
        self.gru = nn.GRUCell(width, width)
        self.prior = mlp(width, width, latent_size)
        self.posterior = mlp(2 * width, width, latent_size)

        self.decoder = nn.Sequential(*hidden_layers(self.n_features, width, 3))
        self.obs_head = nn.Linear(width, layout.obs_size)
        self.action_head = nn.Sequential(
            *hidden_layers(width, width, 1, nn.ELU), *mlp(width, width, n_actions)
        )
        self.reward_head, self.continuation_head = head(1), head(1)
        self.availability_head = head(n_actions)
        initialise_matrices(self, nn.init.xavier_uniform_)

    def losses(self, stream: Stream, generator: torch.Generator) -> Losses:
        states, posterior = self.filter(stream, generator)
        latent, hidden = states.latent[:, :-1], states.hidden[:, :-1]
        now = State(latent, hidden).features
        stepped = State(latent, states.hidden[:, 1:]).features
        is_real = ~stream.has_ended[:, :-1, None]

        decoded = self.decoder(now)
        errors = F.smooth_l1_loss(self.obs_head(decoded), stream.obs[:, :-1], reduction="none")
        guessed_actions = self.action_head(decoded[:, 1:]).log_softmax(-1)
        rewards = self.reward_head(stepped)[..., 0]
        losses = {  # each is (B, T - 1, N), except that actions leave out the first slot too
            "obs_loss": errors.sum(-1) * is_real,
            "avail_loss": bernoulli_loss(self.availability_head(now), stream.avail_actions[:, :-1]),
            "action_loss": -(guessed_actions * stream.actions[:, 1:-1]).sum(-1) * is_real[:, 1:],
            "reward_loss": F.smooth_l1_loss(
                rewards, stream.rewards[:, 1:, None].expand_as(rewards), reduction="none"
            ),
            "discount_loss": bernoulli_loss(
                self.continuation_head(stepped), stream.continues[:, 1:, None, None]
            ),
            "kl_loss": self._balanced_kl(posterior[:, :-1], self._grouped(self.prior(hidden))),
        }
        means = {name: loss.mean() for name, loss in losses.items()}
        return Losses(torch.stack(list(means.values())).sum(), means)

    def filter(self, stream: Stream, generator: torch.Generator) -> tuple[State, Tensor]:
        """The state at each slot, (B, T, N, ...), and its posterior's logits, (B, T, N, G, C)."""
        state, steps = self.blank_memory(len(stream.obs)), []
        for t, embedded in enumerate(self.encoder(stream.obs).unbind(1)):
            hidden = self._advance(forget_unless(~stream.begins[:, t], state), stream.actions[:, t])
            state, logits = self._correct(hidden, embedded, generator)
            steps.append((*state, logits))
        latents, hiddens, logits = (torch.stack(series, 1) for series in zip(*steps, strict=True))
        return State(latents, hiddens), logits

    def blank_memory(self, batch_size: int) -> State:
        sizes, like = (self.settings.latent_size, self.settings.model_width), self.message.bias
        return State(*(like.new_zeros(batch_size, self.layout.n_agents, size) for size in sizes))

    def observe(
        self, memory: State, actions: Tensor, obs: Tensor, generator: torch.Generator | None
    ) -> State:
        return self._correct(self._advance(memory, actions), self.encoder(obs), generator)[0]

    def start(self, memory: State, n_steps: int) -> State:
        return memory

    def step(self, state: State, actions: Tensor, generator: torch.Generator) -> Transition:
        hidden = self._advance(state, actions)
        latent = draw_latent(self._grouped(self.prior(hidden)).softmax(-1), generator)
        stepped = State(state.latent, hidden).features
        continuations = self.continuation_head(stepped)[..., 0].sigmoid()
        return Transition(State(latent, hidden), self.reward_head(stepped)[..., 0], continuations)

    def decode(self, state: State) -> Tensor:
        return self.obs_head(self.decoder(state.features))

    def availability(self, state: State) -> Tensor:
        return self.availability_head(state.features)

    def _advance(self, state: State, actions: Tensor) -> Tensor:
        """The next h."""
        heard = self.communication(self.message(torch.cat([actions, state.latent], -1)).relu())
        return self.gru(heard.flatten(0, 1), state.hidden.flatten(0, 1)).view_as(state.hidden)

    def _correct(
        self, hidden: Tensor, embedded: Tensor, generator: torch.Generator | None
    ) -> tuple[State, Tensor]:
        logits = self._grouped(self.posterior(torch.cat([hidden, embedded], -1)))
        return State(draw_latent(logits.softmax(-1), generator), hidden), logits

    def _balanced_kl(self, posterior: Tensor, prior: Tensor) -> Tensor:
        """The mean over groups. `kl_balance` of its gradient goes to the prior."""
        posterior, prior = posterior.log_softmax(-1), prior.log_softmax(-1)
        share = self.settings.kl_balance
        posterior, prior = (
            posterior.detach().lerp(posterior, 1 - share),
            prior.detach().lerp(prior, share),
        )
        return categorical_kl(posterior, prior).mean(-1)

    def _grouped(self, logits: Tensor) -> Tensor:
        return logits.unflatten(-1, (self.settings.latent_groups, -1))
