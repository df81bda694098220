"""What a step brings besides its tokens: the reward, the episode's end and the action masks."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...components.entity_layout import EntityLayout
from ...components.segments import Segments
from ...utils.maths import masked_mean, squash
from ..nn.layers import ReadOut, SymlogHead, TwoHotHead, mlp
from .settings import WorldModelSettings

# Most masks copy one feature, such as "in range". The gain lets a few updates make that certain.
SHORTCUT_GAIN = 10
FORESIGHT_GAIN = 0.3  # h can tell replayed steps apart, and so learn their rewards by heart
FORMAT_2_NAMES = {
    "outcome_trunk.": "outcome_head.trunk.",
    "reward_head.": "outcome_head.reward.",
    "discount_head.": "outcome_head.discount.",
    "avail_head.": "availability_head.network.",
    "avail_shortcut.": "availability_head.shortcut.",
}


def _reward_head(settings: WorldModelSettings) -> TwoHotHead | SymlogHead:
    if settings.use_ce_for_reward:
        return TwoHotHead(settings.transformer_width, settings.two_hot_limit)
    return SymlogHead(settings.transformer_width, robust=True, squashed=settings.symlog_reward)


def _discount_loss(logits: Tensor, segments: Segments) -> Tensor:
    """Of each agent's logit, (B, T, N, 1)."""
    continues = segments.continues[..., None, None].expand_as(logits).float()
    losses = F.binary_cross_entropy_with_logits(logits.float(), continues, reduction="none")
    return masked_mean(losses, segments.valid[..., None, None])


class OutcomeHead(nn.Module):
    """Each agent predicts the team's reward, and whether the episode goes on."""

    def __init__(self, settings: WorldModelSettings) -> None:
        super().__init__()
        width = settings.transformer_width
        self.trunk = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.reward = _reward_head(settings)
        self.discount = nn.Linear(width, 1)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, D) -> the agents' mean reward and probability of going on, each (B,)."""
        features = self.trunk(features)
        continuation = self.discount(features).float().sigmoid()
        return self.reward(features).mean(-1), continuation.mean((1, 2))

    def losses(self, features: Tensor, segments: Segments) -> dict[str, Tensor]:
        """`features` is (B, T, N, D)."""
        features = self.trunk(features)
        reward = self.reward.loss(features, segments.rewards[..., None])
        return {
            "reward_loss": masked_mean(reward, segments.valid[..., None]),
            "discount_loss": _discount_loss(self.discount(features), segments),
        }


class DrawnOutcomeHead(nn.Module):
    """Its reward also reads what the step did, which takes far less data than to foresee that.

    Nothing is drawn after an episode's end, so the reward of an ending is foreseen all the same.
    """

    def __init__(self, n_inputs: int, settings: WorldModelSettings) -> None:
        super().__init__()
        width = settings.transformer_width
        self.discount = mlp(width, width, 1)
        self.read_step = nn.Linear(n_inputs, width)
        self.ending = nn.Parameter(torch.randn(width))
        self.foreseen = ReadOut(width, width)
        self.team = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.reward = _reward_head(settings)

    def forward(self, features: Tensor, step: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, D), (B, N, C) -> the expected reward and the probability of going on, (B,)."""
        continuation = self.discount(features).float().sigmoid().mean((1, 2))
        cases = torch.stack(torch.broadcast_tensors(self.ending, self.read_step(step)))
        if_it_ends, if_it_goes_on = self.reward(self._pool(features, cases))
        return torch.lerp(if_it_ends, if_it_goes_on, continuation), continuation

    def losses(self, features: Tensor, step: Tensor, segments: Segments) -> dict[str, Tensor]:
        """`features` is (B, T, N, D), and `step` (B, T, N, C)."""
        case = torch.where(segments.went_on[..., None], self.read_step(step), self.ending)
        reward = self.reward.loss(self._pool(features, case), segments.rewards)
        return {
            "reward_loss": masked_mean(reward, segments.valid),
            "discount_loss": _discount_loss(self.discount(features), segments),
        }

    def _pool(self, features: Tensor, case: Tensor) -> Tensor:
        return self.team((case + FORESIGHT_GAIN * self.foreseen(features)).relu().mean(-2))


class AvailabilityHead(nn.Module):
    """It reads the next observation as well as h, so that masks agree with what was drawn."""

    def __init__(self, layout: EntityLayout, settings: WorldModelSettings) -> None:
        super().__init__()
        self.action_parts = layout.action_parts
        n_inputs = settings.transformer_width + layout.obs_size
        self.network = mlp(n_inputs, settings.token_width, layout.n_actions)
        self.shortcut = ReadOut(layout.obs_size, layout.n_actions)

    def forward(self, hidden: Tensor, next_obs: Tensor) -> Tensor:
        """(B, N, D), (B, N, O) -> the likeliest mask that allows an action, (B, N, A)."""
        logits = self._logits(hidden, next_obs).unflatten(-1, (self.action_parts, -1))
        return (logits >= logits.amax(-1, keepdim=True).clamp(max=0)).flatten(-2)

    def loss(self, hidden: Tensor, next_obs: Tensor, segments: Segments) -> Tensor:
        logits, masks = self._logits(hidden, next_obs), segments.avail_actions[:, 1:].float()
        losses = F.binary_cross_entropy_with_logits(logits, masks, reduction="none")
        return masked_mean(losses, segments.went_on[..., None])

    def _logits(self, hidden: Tensor, next_obs: Tensor) -> Tensor:
        next_obs = squash(next_obs)
        logits = self.network(torch.cat([hidden, next_obs], -1))
        return (logits + SHORTCUT_GAIN * self.shortcut(next_obs)).float()


def rename_format_2_heads(_: nn.Module, state: dict[str, Any], prefix: str, *__: Any) -> None:
    """A hook for `load_state_dict`: in format 2, these layers were the world model's own."""
    for old, new in FORMAT_2_NAMES.items():
        for key in [key for key in state if key.startswith(prefix + old)]:
            state[prefix + new + key.removeprefix(prefix + old)] = state.pop(key)
