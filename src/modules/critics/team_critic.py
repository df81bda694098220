"""MACT's central critic."""

from torch import Tensor, nn

from ...components.entity_layout import EntityLayout
from ..agents.mact_actor import PolicyNetworkSettings
from ..entity_encoder import PolicyInputs
from ..entity_rows import EntityRows
from ..layers import SymlogHead, TwoHotHead
from ..world_models.transformer import Block


class TeamCritic(nn.Module):
    """Values the team's situation by attention across all the actors' inputs."""

    def __init__(
        self, layout: EntityLayout, settings: PolicyNetworkSettings, two_hot: bool
    ) -> None:
        super().__init__()
        width = settings.policy_width
        self.encoder = settings.build_encoder(EntityRows(layout), n_latents=1)
        self.attention = Block(width, n_heads=1, causal=False)
        self.trunk = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.head = TwoHotHead(width) if two_hot else SymlogHead(width, robust=False)

    def forward(self, inputs: PolicyInputs) -> Tensor:
        """(B, N, ...) -> (B,). Of a latent actor's h and e, it reads e."""
        return self.head(self._features(inputs))

    def loss(self, inputs: PolicyInputs, returns: Tensor) -> Tensor:
        """(B, N, ...), (B,) -> (B,)"""
        return self.head.loss(self._features(inputs), returns)

    def _features(self, inputs: PolicyInputs) -> Tensor:
        return self.trunk(self.attention(self.encoder(inputs)[0]).mean(1))
