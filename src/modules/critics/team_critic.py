"""MACT's central critic."""

from torch import Tensor, nn

from ...components.entity_layout import EntityLayout
from ..agents.mact_actor import PolicyNetworkSettings
from ..entity_encoder import EntityEncoder
from ..layers import SymlogHead, TwoHotHead
from ..world_models.transformer import Block


class TeamCritic(nn.Module):
    """Values the team's situation by attention across all the actors' inputs."""

    def __init__(
        self, layout: EntityLayout, settings: PolicyNetworkSettings, two_hot: bool
    ) -> None:
        super().__init__()
        width = settings.policy_width
        self.encoder = EntityEncoder(
            layout,
            settings.stacked_observations,
            width,
            settings.entity_width,
            settings.latent_width,
        )
        self.attention = Block(width, n_heads=1, causal=False)
        self.trunk = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.ReLU())
        self.head = TwoHotHead(width) if two_hot else SymlogHead(width, robust=False)

    def forward(self, frames: Tensor, latents: Tensor | None = None) -> Tensor:
        """(B, N, S, O) -> (B,). Of a latent actor's h and e, (B, N, 2, D), it reads e."""
        return self.head(self._features(frames, latents))

    def loss(self, frames: Tensor, returns: Tensor, latents: Tensor | None = None) -> Tensor:
        """(B, N, S, O), (B,) -> (B,)"""
        return self.head.loss(self._features(frames, latents), returns)

    def _features(self, frames: Tensor, latents: Tensor | None) -> Tensor:
        summaries, _ = self.encoder(frames, None if latents is None else latents[..., 1:, :])
        return self.trunk(self.attention(summaries).mean(1))
