"""The next tokens, as changes to the words that they stand for.

The chain is: whether the agent lives, whether each unit is then in sight, and then a unit's
features from last to first. Units do not wait for each other, so drawing takes W passes however
many there are.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...entity_rows import RowLayer, by_feature, change_signal, is_present, row_product

SMALLEST_SCALE = 0.006  # about the gap between words
TAIL_CUT = 0.99  # the share of the Laplacian, around its centre, that is drawn from
# An optimiser moves every output at about one speed. These give each the range that it needs.
LOGIT_GAIN = 3  # most features are nearly certain to stay, or not to
SHIFT_GAIN = 0.1  # a usual move
INITIAL_SCALE = 0.05  # half of one
LARGEST_LOG_GROWTH = 4  # of the scale, which then spans the features' whole range
CHAIN_GAIN = 10  # features that change together nearly always do


def cross_entropy(logits: Tensor, happened: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, happened, reduction="none")


class Change(NamedTuple):
    """A feature stays, drops to zero or moves.

    A move is Laplacian. So "one step east" is learnt once and not once per word, and the cost does
    not grow with the codebook. It has a scale for each side. With only one, the fit would find the
    median move and not the mean: damage that is mostly light and sometimes heavy would seem light.
    """

    stay: Tensor  # a logit
    zero: Tensor  # a logit, given that it does not stay
    centre: Tensor
    below: Tensor  # the scale under the centre
    above: Tensor
    latest: Tensor  # what staying means

    @classmethod
    def read(cls, outputs: Tensor, latest: Tensor) -> "Change":
        """From outputs (..., 4 * W), or 5 * W with a skew. At zero they expect small moves."""
        stay, zero, shift, growth, *skews = outputs.split(latest.shape[-1], -1)
        skew = skews[0] if skews else 0
        below, above = (
            SMALLEST_SCALE + INITIAL_SCALE * side.clamp(max=LARGEST_LOG_GROWTH).exp()
            for side in (growth - skew, growth + skew)
        )
        centre = latest + SHIFT_GAIN * shift
        return cls(LOGIT_GAIN * stay, LOGIT_GAIN * zero, centre, below, above, latest)

    def loss(self, following: Tensor) -> Tensor:
        """The negative log-likelihood. A move's is counted from the least that it can be."""
        stays, is_zero = (following == self.latest).float(), (following == 0).float()
        miss, spread = following - self.centre, (self.below + self.above) / (2 * SMALLEST_SCALE)
        move = torch.maximum(-miss / self.below, miss / self.above) + spread.log()
        change = cross_entropy(self.zero, is_zero) * (self.latest != 0) + (1 - is_zero) * move
        return cross_entropy(self.stay, stays) + (1 - stays) * change

    def draw(self, stay_noise: Tensor, zero_noise: Tensor, quantile: Tensor) -> Tensor:
        """The first two are standard logistic numbers, and the third lies between 0 and 1."""
        share_below = self.below / (self.below + self.above)
        down = self.below * (quantile / share_below).log()
        up = self.above * ((1 - share_below) / (1 - quantile)).log()
        moved = self.centre + torch.where(quantile < share_below, down, up)
        changed = moved * ((zero_noise >= self.zero) | (self.latest == 0))
        return torch.where(stay_noise < self.stay, self.latest, changed)


class ChangeHead(nn.Module):
    is_column: Tensor  # (R, W): False on padding
    drawn_before: Tensor  # (W, 2 * W): what each feature may know of the others' changes

    def __init__(self, kinds: Tensor, is_column: Tensor, n_inputs: int, is_skewed: bool) -> None:
        super().__init__()
        self.width = width = is_column.shape[1]
        self.n_draws = 1 + 3 * width
        self.register_buffer("is_column", is_column, persistent=False)
        drawn_before = torch.ones(width, width).triu(1).repeat_interleave(2, 1)
        self.register_buffer("drawn_before", drawn_before, persistent=False)
        n_each = 5 if is_skewed else 4  # a feature's outputs
        self.outputs = RowLayer(kinds, n_inputs, 1 + n_each * width, hidden=False)
        self.chain = nn.Parameter(torch.zeros(len(self.outputs.weight), n_each, width, 2 * width))

    def loss(self, rows: Tensor, latest: Tensor, following: Tensor) -> Tensor:
        """Of an agent's next features: (..., N, R, G), then twice (..., N, R, W) -> (..., N)."""
        presence, outputs, chain = self._read(rows)
        chained = row_product(chain.mT.flatten(-2).flatten(1, 2), _changes(following, latest))
        features = Change.read(outputs + chained, latest).loss(following) * self.is_column
        # The own row may be all zeros, or have no columns, while other rows show that it lives.
        present = is_present(following)[..., 0]
        present = torch.cat([present.amax(-1, keepdim=True), present[..., 1:]], -1)
        losses = cross_entropy(presence[..., 0], present) + present * features.sum(-1)
        return losses[..., 0] + present[..., 0] * losses[..., 1:].sum(-1)

    def draw(self, rows: Tensor, latest: Tensor, uniform: Tensor) -> Tensor:
        """(..., N, R, G), (..., N, R, W) and (..., N, R, n_draws) -> (..., N, R, W)."""
        width, (presence, outputs, chain) = self.width, self._read(rows)
        for_choices, for_moves = by_feature(uniform).split([1 + 2 * width, width], -1)
        presence_noise, stay_noise, zero_noise = for_choices.logit().split([1, width, width], -1)
        noises = (stay_noise, zero_noise, 0.5 + TAIL_CUT * (for_moves - 0.5))

        drawn, changes = torch.empty_like(latest), _changes(latest, latest)
        for k in reversed(range(width)):
            at = slice(k, k + 1)
            chained = row_product(chain[:, :, k].mT.flatten(-2), changes)
            change = Change.read(outputs[..., k::width] + chained, latest[..., at])
            value = change.draw(*(noise[..., at] for noise in noises)) * self.is_column[:, at]
            drawn[..., at], changes[..., k::width] = value, _changes(value, change.latest)
        present = presence_noise < presence
        return drawn * (present & present[..., :1, :])

    def _read(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Presence logits (..., 1), outputs (..., C * W), and the chain (R, C, W, W, 2)."""
        outputs = by_feature(self.outputs(rows).float())
        presence, outputs = outputs.split([1, outputs.shape[-1] - 1], -1)
        chain = (self.chain * self.drawn_before).index_select(0, self.outputs.kinds)
        return LOGIT_GAIN * presence, outputs, CHAIN_GAIN * chain.unflatten(-1, (-1, 2))


def _changes(following: Tensor, latest: Tensor) -> Tensor:
    """How far each feature moved, and then whether each did at all: (..., W) -> (..., 2 * W)."""
    change = following - latest
    return by_feature(change_signal(change), change.sign().abs())
