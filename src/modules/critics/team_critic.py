"""MACT's central critic."""

from types import SimpleNamespace

import torch
from torch import Tensor, nn

from ...components.episode_buffer import Scheme
from ...utils.maths import masked_mean
from ..agents.mact_actor import PolicyNetworkSettings
from ..entity_encoder import EntityEncoder, PolicyInputs
from ..entity_rows import EntityRows
from ..nn.layers import FINE_LIMIT, SymlogHead, TwoHotHead, TwoHotLimit
from ..nn.transformer import Block

MOMENTS_DECAY = 0.9  # per batch


class TeamCriticSettings(PolicyNetworkSettings):
    use_ce_for_value: bool
    two_hot_limit: TwoHotLimit = FINE_LIMIT
    standardise_values: bool = False


class StandardisedHead(nn.Module):
    """A head that predicts in the units of recent returns, and so can tell -90 from -91."""

    moments: Tensor  # (2,): running means of the returns, and of their squared distance from that

    def __init__(self, head: TwoHotHead | SymlogHead) -> None:
        super().__init__()
        self.head = head
        self.register_buffer("moments", torch.zeros(2))

    def forward(self, features: Tensor) -> Tensor:
        return self.moments[0] + self._unit() * self.head(features)

    def loss(self, features: Tensor, targets: Tensor) -> Tensor:
        return self.head.loss(features, (targets - self.moments[0]) / self._unit())

    def follow(self, returns: Tensor, weights: Tensor) -> None:
        mean = masked_mean(returns, weights)
        variance = masked_mean((returns - mean).square(), weights)
        self.moments.lerp_(torch.stack([mean, variance]), 1 - MOMENTS_DECAY)

    def _unit(self) -> Tensor:
        """At least a usual reward, so that returns which do not differ are not blown up."""
        return self.moments[1].sqrt().clamp(min=1)


class TeamCritic(nn.Module):
    """Values the team's situation by attention across all the actors' inputs."""

    settings_type = TeamCriticSettings

    def __init__(self, scheme: Scheme, args: SimpleNamespace) -> None:
        super().__init__()
        settings = TeamCriticSettings.from_args(args)
        width, rows = settings.policy_width, EntityRows(args.entity_layout)
        n_own = scheme["own"]["vshape"] - settings.latent_width
        n_features = scheme["entities"]["vshape"][1]
        self.encoder = EntityEncoder(rows, n_own, n_features, width, settings.entity_width)
        self.attention = Block(width, n_heads=1, causal=False)
        self.trunk = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        head = (
            TwoHotHead(width, settings.two_hot_limit)
            if settings.use_ce_for_value
            else SymlogHead(width, robust=False)
        )
        self.head = StandardisedHead(head) if settings.standardise_values else head

    def forward(self, inputs: PolicyInputs) -> Tensor:
        """(B, N, ...) -> (B,). Of a latent actor's h and e, it reads e."""
        return self.head(self._features(inputs))

    def loss(self, inputs: PolicyInputs, returns: Tensor) -> Tensor:
        """(B, N, ...), (B,) -> (B,)"""
        return self.head.loss(self._features(inputs), returns)

    def follow(self, returns: Tensor, weights: Tensor) -> None:
        """Called once for each batch, before it is learnt. Both are (B,)."""
        if isinstance(self.head, StandardisedHead):
            self.head.follow(returns, weights)

    def _features(self, inputs: PolicyInputs) -> Tensor:
        return self.trunk(self.attention(self.encoder(inputs)[0]).mean(1))
