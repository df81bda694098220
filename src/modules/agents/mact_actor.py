"""MACT's decentralised actor."""

from typing import Literal

import torch
from pydantic import PositiveInt
from torch import Tensor, nn

from ...components.entity_layout import NO_TARGET, EntityLayout
from ...utils.settings import FLOAT_BYTES, WEIGHT_BYTES, MemoryNeeds, Settings, TaskSize
from ..entity_encoder import EntityEncoder


class PolicyNetworkSettings(Settings):
    actor_input: Literal["obs", "latent"]
    transformer_width: PositiveInt
    stacked_observations: PositiveInt
    policy_width: PositiveInt
    entity_width: PositiveInt

    @property
    def latent_width(self) -> int:
        """Of h, and of e, as far as the policy reads them."""
        return self.transformer_width if self.actor_input == "latent" else 0

    def memory_needs(self, task: TaskSize) -> MemoryNeeds:
        return {
            ("policy_width", "policy_width"): WEIGHT_BYTES,
            ("policy_width", "entity_width"): WEIGHT_BYTES,
            ("entity_width", "entity_width"): WEIGHT_BYTES,
            ("n_rollouts", "horizon", "stacked_observations"): task.obs_bytes,
            ("n_rollouts", "policy_width"): task.n_agents * FLOAT_BYTES,
        }


def stack_frames(frames: Tensor, n_stacked: int) -> Tensor:
    """Each step with the S - 1 before it, oldest first: (B, T + S - 1, N, O) -> (B, T, N, S, O)."""
    return frames.unfold(1, n_stacked, 1).mT


class MACTActor(nn.Module):
    """Acts on an agent's own stacked observations. An aimed action is scored from its target."""

    targets: Tensor  # (N, A)

    def __init__(self, layout: EntityLayout, settings: PolicyNetworkSettings) -> None:
        super().__init__()
        width, entity_width = settings.policy_width, settings.entity_width
        self.n_stacked, self.reads_latents = (
            settings.stacked_observations,
            settings.latent_width > 0,
        )
        self.register_buffer("targets", torch.tensor(layout.action_targets), persistent=False)
        self.encoder = EntityEncoder(
            layout, self.n_stacked, width, entity_width, 2 * settings.latent_width
        )
        # Aimed actions get a logit here too: that is how agents agree among equal targets.
        self.action_logits = nn.Linear(width, layout.n_actions)
        self.target_query = nn.Linear(width, entity_width)
        for layer in (self.action_logits, self.target_query):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def forward(
        self, frames: Tensor, avail_actions: Tensor, latents: Tensor | None = None
    ) -> Tensor:
        """(..., N, S, O), (..., N, A) bool -> log-probabilities (..., N, A)

        A latent actor also takes the last step's h and e, (..., N, 2, D).
        """
        summary, entities = self.encoder(frames, latents)
        summary = summary.relu()
        logits = self.action_logits(summary)
        if entities:
            query = self.target_query(summary).unsqueeze(-2)
            scores = torch.cat([(rows * query).sum(-1) for rows in entities], -1)  # (..., N, E)
            aimed = scores.gather(-1, self.targets.clamp(min=0).expand_as(logits))
            logits = logits + aimed * (self.targets != NO_TARGET)
        # Finite, so that an unavailable action adds 0 and not NaN to the entropy.
        return logits.masked_fill(~avail_actions, -1e9).log_softmax(-1)
