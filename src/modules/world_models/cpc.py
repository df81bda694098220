"""Action-conditioned contrastive prediction: equations 5 and 6."""

from collections.abc import Callable
from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from ...components.action_distribution import has_choice
from ...components.segments import Segments
from ...components.transforms import OneHot
from ...utils.maths import masked_mean
from ...utils.settings import Fraction, Settings
from ..views import AgentView, Codec

AGGREGATORS: dict[str, Callable[..., Tensor]] = {
    "mean": torch.mean,
    "sum": torch.sum,
    "max": torch.amax,
}


class CPCSettings(Settings):
    K_cpc: PositiveInt
    lambda_cpc: Fraction
    cpc_coef: NonNegativeFloat
    cpc_dropout: Fraction
    cpc_mode: Literal["per_agent", "team"]
    action_agg: Literal["mean", "sum", "max"]
    detach_keys: bool
    cpc_width: PositiveInt
    cpc_candidates: PositiveInt | None

    def idle_keys(self) -> set[str]:
        if not self.cpc_coef:
            return CPCSettings.model_fields.keys() - {"cpc_coef"}
        unused = self.cpc_mode == "per_agent" and self.action_agg != "mean"
        return {"action_agg"} if unused else set()


def offset_weights(n_offsets: int, decay: float) -> list[float]:
    powers = [decay**offset for offset in range(n_offsets)]
    return [power / sum(powers) for power in powers]


def info_nce(
    queries: Tensor, keys: Tensor, valid: Tensor, candidates: int | None
) -> tuple[Tensor, Tensor]:
    """The loss and the accuracy of picking key q for query q, at each offset.

    `queries` and `keys` are (offsets, Q, Z) and `valid` is (offsets, Q). Invalid pairs are neither
    queries nor negatives. The pairs are split into groups of at most `candidates` and compared
    within their group, which keeps the cost linear in Q. None compares all with all.
    """
    n_groups = -(-valid.shape[1] // candidates) if candidates else 1

    def grouped(pairs: Tensor) -> Tensor:
        """(offsets, Q, C) -> (offsets * groups, pairs, C)"""
        padded = F.pad(pairs, (0, 0, 0, -pairs.shape[1] % n_groups))
        return padded.unflatten(1, (-1, n_groups)).transpose(1, 2).flatten(0, 1)

    counted = grouped(valid[..., None].float()).mT
    logits = torch.baddbmm(1e9 * (counted - 1), grouped(queries), grouped(keys).mT)
    log_probs = logits.float().log_softmax(-1)
    of_own_key = log_probs.diagonal(dim1=1, dim2=2).reshape(len(valid), -1)
    correct = of_own_key >= log_probs.detach().amax(-1).view_as(of_own_key)
    shares = F.normalize(counted.reshape_as(of_own_key), p=1)
    return -(of_own_key * shares).sum(1), (correct * shares).sum(1)


def look_ahead(series: Tensor, n_offsets: int) -> Tensor:
    """(B, T, N, C) -> (B, T, N, offsets, C): entry k holds step t + k, or zeros past the end."""
    return F.pad(series, (0, 0, 0, 0, 0, n_offsets - 1)).unfold(1, n_offsets, 1).mT


def _initial_weights(n_offsets: int, n_inputs: int, n_outputs: int) -> nn.Parameter:
    variance = 1 / (3 * n_inputs)  # that of nn.Linear's
    return nn.Parameter(torch.randn(n_offsets, n_inputs, n_outputs) * variance**0.5)


class OffsetProjections(nn.Module):
    """A separate two-layer network for each offset, run as one batch."""

    def __init__(self, n_offsets: int, n_inputs: int, width: int) -> None:
        super().__init__()
        self.hidden = _initial_weights(n_offsets, n_inputs, width)
        self.output = _initial_weights(n_offsets, width, width)
        self.hidden_bias = nn.Parameter(torch.zeros(n_offsets, 1, width))
        self.output_bias = nn.Parameter(torch.zeros(n_offsets, 1, width))

    def forward(self, inputs: Tensor, masks: Tensor | float = 1) -> Tensor:
        """(B, T, N, C) -> (offsets, B, T, N, Z). `masks`, (offsets, C, 1), hide inputs."""
        weights = (self.hidden * masks).mT.flatten(0, 1)
        hidden = F.elu(F.linear(inputs, weights, self.hidden_bias.flatten()))
        by_offset = hidden.view(-1, *self.output.shape[:2]).transpose(0, 1)
        outputs = torch.baddbmm(self.output_bias, by_offset, self.output)
        return outputs.unflatten(1, inputs.shape[:-1])


class ActionConditionedCPC(nn.Module):
    """Predicts an agent's Perceiver context k steps on, from its state and its next k actions."""

    weights: Tensor  # (offsets,)
    masks: Tensor  # (offsets, 2 * D + offsets * A, 1): offset k sees h, e and the first k actions

    def __init__(self, settings: CPCSettings, width: int, n_actions: int) -> None:
        super().__init__()
        self.settings, self.n_actions, n_offsets = settings, n_actions, settings.K_cpc
        weights = torch.tensor(offset_weights(n_offsets, settings.lambda_cpc))
        self.register_buffer("weights", weights, persistent=False)
        masks = torch.ones(n_offsets, n_offsets).tril(-1).repeat_interleave(n_actions, 1)
        masks = F.pad(masks, (2 * width, 0), value=1)
        self.register_buffer("masks", masks[..., None], persistent=False)
        self.predictors = OffsetProjections(n_offsets, masks.shape[1], settings.cpc_width)
        self.projectors = OffsetProjections(n_offsets, width, settings.cpc_width)

    def losses(
        self,
        hidden: Tensor,
        context: Tensor,
        perceive: Callable[[AgentView], Tensor],
        views: AgentView,
        segments: Segments,
        tokenizer: Codec,
        generator: torch.Generator,
    ) -> dict[str, Tensor]:
        """`perceive` gives the e of `views`, (B, T, N, D). Here it gives that of augmented ones."""
        obs = segments.obs[:, :-1]
        uniform = torch.rand(obs.shape, generator=generator, device=obs.device)
        tokens = tokenizer.encode(obs * (uniform >= self.settings.cpc_dropout))
        positives = perceive(views._replace(tokens=tokens, obs=tokenizer.decode(tokens)))
        choosing = has_choice(segments.avail_actions[:, :-1], tokenizer.layout.action_parts)
        alive = segments.valid[..., None] & choosing  # a living agent may observe only zeros
        loss, accuracy = self(hidden, context, positives, segments.actions, alive)
        changed = masked_mean(tokens != views.tokens, alive[..., None])
        return {"cpc_loss": loss, "cpc_accuracy": accuracy, "cpc_tokens_changed": changed}

    def forward(
        self, hidden: Tensor, context: Tensor, positives: Tensor, actions: Tensor, alive: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The loss and the accuracy, each weighted over offsets.

        `hidden` is h, `context` e and `positives` the e of augmented observations, all
        (B, T, N, D). `actions` and `alive` are (B, T, N); padding is not alive.
        """
        settings, n_offsets = self.settings, self.settings.K_cpc
        actions = OneHot(self.n_actions).transform(actions.reshape(*alive.shape, -1)).to(hidden)
        if settings.cpc_mode == "team":
            aggregate = AGGREGATORS[settings.action_agg]
            hidden, alive = hidden.mean(2, keepdim=True), alive.any(2, keepdim=True)
            context, positives, actions = (
                aggregate(part, 2, keepdim=True) for part in (context, positives, actions)
            )
        if settings.detach_keys:
            positives = positives.detach()

        window = look_ahead(actions, n_offsets).flatten(-2)
        queries = self.predictors(torch.cat([hidden, context, window], -1), self.masks)
        # What rolls round from a segment's start is not valid.
        keys = torch.stack([each.roll(-k, 1) for k, each in enumerate(self.projectors(positives))])
        valid = alive & look_ahead(alive[..., None], n_offsets)[..., 0].movedim(-1, 0)
        losses, accuracies = info_nce(
            queries.flatten(1, 3), keys.flatten(1, 3), valid.flatten(1), settings.cpc_candidates
        )
        return (self.weights * losses).sum(), (self.weights * accuracies).sum()
