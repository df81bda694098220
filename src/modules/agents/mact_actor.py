"""MACT's decentralised actor."""

from collections.abc import Sequence
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import PositiveInt
from torch import Tensor, nn

from ...components.action_distribution import ActionDistribution
from ...components.entity_layout import EntityLayout
from ...components.episode_buffer import Scheme
from ...utils.settings import Settings
from ..entity_encoder import EntityEncoder, PolicyInputs
from ..entity_rows import EntityRows
from ..nn.layers import ReadOut
from ..views import AgentView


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


class MACTActor(nn.Module):
    """Acts on an agent's own view. An aimed action is scored from its target."""

    def __init__(self, layout: EntityLayout, settings: PolicyNetworkSettings) -> None:
        super().__init__()
        self.settings = settings
        self.rows = rows = EntityRows(layout)
        self.n_targets = int(rows.targets.max())
        latest = rows.n_features if settings.use_recall else rows.width
        n_features = (settings.stacked_observations - 1) * rows.width + latest
        n_recalled = rows.n_recalled + rows.n_agents if settings.use_recall else 0
        n_own = n_features + n_recalled + 2 * settings.latent_width
        self.input_scheme: Scheme = {  # of what `read` gives
            "own": {"vshape": n_own, "group": "agents"},
            "entities": {"vshape": (layout.n_entities, n_features), "group": "agents"},
        }
        widths = (settings.policy_width, settings.entity_width)
        self.encoder = EntityEncoder(rows, n_own, n_features, *widths)
        # Aimed actions get a logit here too: that is how agents agree among equal targets.
        self.action_logits = ReadOut(settings.policy_width, layout.n_actions)
        self.target_query = ReadOut(*widths)

    def read(self, views: Sequence[AgentView], latents: Tensor | None = None) -> PolicyInputs:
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
        own = [part[:, :, 0] for part in parts]
        if settings.use_recall:
            ids = torch.eye(rows.n_agents, device=view.obs.device).expand(len(view.obs), -1, -1)
            own += [rows.recalled(view), ids]
        if settings.latent_width and latents is not None:
            # h comes last, since the critic stops short of it.
            own.append(F.layer_norm(latents.float(), latents.shape[-1:]).flip(-2).flatten(-2))
        return PolicyInputs(torch.cat(own, -1), torch.cat([part[:, :, 1:] for part in parts], -1))

    def forward(self, inputs: PolicyInputs, avail_actions: Tensor) -> ActionDistribution:
        """`avail_actions` is (B, N, A)."""
        summary, entities = self.encoder(inputs)
        summary = summary.relu()
        logits = self.action_logits(summary)
        if self.n_targets:
            query = self.target_query(summary).unsqueeze(-2)
            scores = F.pad((entities[:, :, : self.n_targets] * query).sum(-1), (1, 0))
            logits = logits + scores.gather(-1, self.rows.targets.expand_as(logits))
        return ActionDistribution(logits, avail_actions, self.rows.action_parts)

    def likeliest_kind(self, probabilities: Tensor) -> Tensor:
        """Zeroes all other kinds of action, so attacking cannot lose by having many targets."""
        kinds = self.rows.action_kinds
        return probabilities * kinds.T[(probabilities @ kinds).argmax(-1)]
