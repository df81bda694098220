"""Action-conditioned contrastive prediction: equations 5 and 6."""

from typing import Literal

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt
from torch import Tensor, nn

from ...utils.maths import masked_mean
from ...utils.settings import Fraction, Settings

AGGREGATORS = {"mean": torch.mean, "sum": torch.sum, "max": torch.amax}


class CPCSettings(Settings):
    K_cpc: PositiveInt
    lambda_cpc: Fraction
    cpc_coef: NonNegativeFloat
    cpc_dropout: Fraction
    cpc_mode: Literal["per_agent", "team"]
    action_agg: Literal["mean", "sum", "max"]
    detach_keys: bool
    cpc_width: PositiveInt
    cpc_candidates: PositiveInt


def offset_weights(n_offsets: int, decay: float) -> list[float]:
    powers = [decay**offset for offset in range(n_offsets)]
    return [power / sum(powers) for power in powers]


def info_nce(
    queries: Tensor, keys: Tensor, valid: Tensor, candidates: int
) -> tuple[Tensor, Tensor]:
    """The loss and accuracy of picking key q for query q: (Q, Z), (Q, Z), (Q,) bool -> scalars.

    Invalid pairs are neither queries nor negatives. The pairs are dealt into groups of at most
    `candidates` and compared within their group, which keeps the cost linear in Q.
    """
    n_groups = -(-len(valid) // candidates)

    def deal(rows: Tensor) -> Tensor:
        padded = F.pad(rows, (0, 0, 0, -len(rows) % n_groups))
        return padded.unflatten(0, (-1, n_groups)).transpose(0, 1)

    dealt_valid = deal(valid[:, None])  # (groups, pairs, 1)
    logits = (deal(queries) @ deal(keys).mT).float() - 1e9 * ~dealt_valid.mT
    losses = -logits.log_softmax(-1).diagonal(dim1=1, dim2=2)
    correct = logits.diagonal(dim1=1, dim2=2) >= logits.detach().amax(-1)
    return masked_mean(losses, dealt_valid[..., 0]), masked_mean(correct, dealt_valid[..., 0])


class ActionConditionedCPC(nn.Module):
    """Predicts an agent's Perceiver context k steps on, from its state and its next k actions."""

    def __init__(self, settings: CPCSettings, width: int, n_actions: int) -> None:
        super().__init__()
        self.settings, self.n_actions = settings, n_actions

        def projector(n_inputs: int) -> nn.Module:
            size = settings.cpc_width
            return nn.Sequential(nn.Linear(n_inputs, size), nn.ELU(), nn.Linear(size, size))

        offsets = range(settings.K_cpc)
        self.predictors = nn.ModuleList(projector(2 * width + k * n_actions) for k in offsets)
        self.projectors = nn.ModuleList(projector(width) for _ in offsets)

    def forward(
        self, hidden: Tensor, context: Tensor, positives: Tensor, actions: Tensor, alive: Tensor
    ) -> tuple[Tensor, Tensor]:
        """The loss and the accuracy, each weighted over offsets.

        `hidden` is h, `context` e and `positives` the e of augmented observations, all
        (B, T, N, D). `actions` and `alive` are (B, T, N); padding is not alive.
        """
        settings, length = self.settings, hidden.shape[1]
        actions = F.one_hot(actions, self.n_actions).to(hidden.dtype)
        if settings.cpc_mode == "team":
            aggregate = AGGREGATORS[settings.action_agg]
            hidden, alive = hidden.mean(2, keepdim=True), alive.any(2, keepdim=True)
            context, positives, actions = (
                aggregate(part, 2, keepdim=True) for part in (context, positives, actions)
            )
        if settings.detach_keys:
            positives = positives.detach()

        loss = accuracy = hidden.new_zeros(())
        conditions = torch.cat([hidden, context], -1)  # gains one action with each offset
        for k, weight in enumerate(offset_weights(settings.K_cpc, settings.lambda_cpc)):
            if k > 0:
                conditions = torch.cat([conditions[:, :-1], actions[:, k - 1 : -1]], -1)
            step_loss, step_accuracy = info_nce(
                self.predictors[k](conditions).flatten(0, 2),
                self.projectors[k](positives[:, k:]).flatten(0, 2),
                (alive[:, : length - k] & alive[:, k:]).flatten(),
                settings.cpc_candidates,
            )
            loss, accuracy = loss + weight * step_loss, accuracy + weight * step_accuracy
        return loss, accuracy
