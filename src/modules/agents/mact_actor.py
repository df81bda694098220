"""MACT's decentralised actor."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from ...components.entity_layout import EntityLayout
from ...utils.settings import FLOAT_BYTES, WEIGHT_BYTES, MemoryNeeds, Settings, TaskSize
from ..entity_encoder import EntityEncoder, PolicyInputs
from ..entity_rows import EntityRows, by_sample
from ..views import View


class PolicyNetworkSettings(Settings):
    actor_input: Literal["obs", "latent"]
    transformer_width: PositiveInt
    stacked_observations: PositiveInt
    use_recall: bool
    policy_width: PositiveInt
    entity_width: PositiveInt

    @property
    def latent_width(self) -> int:
        """Of h, and of e, as far as the policy reads them."""
        return self.transformer_width if self.actor_input == "latent" else 0

    def build_encoder(self, rows: EntityRows, n_latents: int) -> EntityEncoder:
        latest = rows.n_features if self.use_recall else rows.width
        n_features = (self.stacked_observations - 1) * rows.width + latest
        n_recalled = rows.n_recalled + rows.n_agents if self.use_recall else 0
        n_own = n_features + n_recalled + n_latents * self.latent_width
        return EntityEncoder(rows, n_own, n_features, self.policy_width, self.entity_width)

    def memory_needs(self, task: TaskSize) -> MemoryNeeds:
        return {
            ("policy_width", "policy_width"): WEIGHT_BYTES,
            ("policy_width", "entity_width"): WEIGHT_BYTES,
            ("entity_width", "entity_width"): WEIGHT_BYTES,
            ("n_rollouts", "horizon", "stacked_observations"): task.obs_bytes,
            ("n_rollouts", "policy_width"): task.n_agents * FLOAT_BYTES,
        }


class MACTActor(nn.Module):
    """Acts on an agent's own view. An aimed action is scored from its target."""

    def __init__(self, layout: EntityLayout, settings: PolicyNetworkSettings) -> None:
        super().__init__()
        self.settings, self.rows = settings, EntityRows(layout)
        self.n_targets = int(self.rows.targets.max())
        self.encoder = settings.build_encoder(self.rows, n_latents=2)
        # Aimed actions get a logit here too: that is how agents agree among equal targets.
        self.action_logits = nn.Linear(settings.policy_width, layout.n_actions)
        self.target_query = nn.Linear(settings.policy_width, settings.entity_width)
        for layer in (self.action_logits, self.target_query):
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)

    def read(self, views: Sequence[View], latents: Tensor | None = None) -> PolicyInputs:
        """Its inputs, and the critic's, at the last of `views`: each is (B, N, ...).

        A latent actor also takes the last step's h and e, (B, N, 2, D).
        """
        rows, view, settings = self.rows, views[-1], self.settings
        parts = [rows.cut(each.obs) for each in views[-settings.stacked_observations : -1]]
        if settings.use_recall:
            described = rows.describe(view)
            parts.append(described.features * described.present)
        else:
            parts.append(rows.cut(view.obs))
        features = by_sample(torch.cat(parts, 1).permute(2, 0, 1), view.clock.shape)
        own = [features[:, :, 0]]
        if settings.use_recall:
            ids = torch.eye(rows.n_agents, device=features.device).expand(len(features), -1, -1)
            own += [rows.recalled(view), ids]
        if settings.latent_width and latents is not None:
            # h comes last, since the critic stops short of it.
            own.append(F.layer_norm(latents.float(), latents.shape[-1:]).flip(-2).flatten(-2))
        return PolicyInputs(torch.cat(own, -1), features[:, :, 1:].contiguous())

    def forward(self, inputs: PolicyInputs, avail_actions: Tensor) -> Tensor:
        """Log-probabilities. They and `avail_actions` are (..., N, A)."""
        summary, entities = self.encoder(inputs)
        summary = summary.relu()
        logits = self.action_logits(summary)
        if self.n_targets:
            query = self.target_query(summary).flatten(0, -2)
            scores = F.pad((entities[: self.n_targets] * query).sum(-1).T, (1, 0))
            scores = scores.unflatten(0, logits.shape[:-1])
            logits = logits + scores.gather(-1, self.rows.targets.expand_as(logits))
        # Finite, so that an unavailable action adds 0 and not NaN to the entropy.
        return logits.masked_fill(~avail_actions, -1e9).log_softmax(-1)

    def likeliest_kind(self, probabilities: Tensor) -> Tensor:
        """Zeroes all other kinds of action, so attacking cannot lose by having many targets."""
        kinds = self.rows.action_kinds
        return probabilities * kinds.T[(probabilities @ kinds).argmax(-1)]
