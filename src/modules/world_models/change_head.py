"""The next tokens, as changes to the words that they stand for. Shapes are those of EntityRows.

The chain is: whether the agent lives, whether each unit is then in sight, and then a unit's
features from last to first. Units do not wait for each other, so drawing takes W passes however
many there are.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..entity_rows import RowLinear, is_present

SMALLEST_SCALE = 0.006  # about the gap between words
TAIL_CUT = 0.99  # the share of the Laplacian, around its centre, that is drawn from


def surprise(logits: Tensor, happened: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, happened, reduction="none")


class Change(NamedTuple):
    """A feature stays, drops to zero or moves.

    A move is Laplacian. So "one step east" is learnt once and not once per word, and the cost does
    not grow with the codebook.
    """

    stay: Tensor  # a logit
    zero: Tensor  # a logit, given that it does not stay
    centre: Tensor
    scale: Tensor
    latest: Tensor  # what staying means

    @classmethod
    def read(cls, outputs: Tensor, latest: Tensor) -> "Change":
        """From a network's outputs, (R, 4, ...). At zero they expect small moves."""
        stay, zero, shift, spread = outputs.unbind(1)
        scale = SMALLEST_SCALE + 0.05 * spread.clamp(max=4).exp()
        return cls(3 * stay, 3 * zero, latest + 0.1 * shift, scale, latest)

    def loss(self, following: Tensor) -> Tensor:
        stays, is_zero = (following == self.latest).float(), (following == 0).float()
        move = (following - self.centre).abs() / self.scale + (self.scale / SMALLEST_SCALE).log()
        change = surprise(self.zero, is_zero) * (self.latest != 0) + (1 - is_zero) * move
        return surprise(self.stay, stays) + (1 - stays) * change

    def draw(self, stay_luck: Tensor, zero_luck: Tensor, laplacian: Tensor) -> Tensor:
        """The first two are logits of uniform numbers."""
        moved = torch.addcmul(self.centre, self.scale, laplacian)
        changed = moved * ((zero_luck >= self.zero) | (self.latest == 0))
        return torch.where(stay_luck < self.stay, self.latest, changed)


class ChangeHead(nn.Module):
    is_column: Tensor  # (R, W, 1): False on padding
    drawn_before: Tensor  # (W, 2 * W): what each feature may know of the others' changes

    def __init__(self, kinds: Tensor, is_column: Tensor, n_inputs: int) -> None:
        super().__init__()
        self.width = width = is_column.shape[1]
        self.n_draws = 1 + 3 * width
        self.register_buffer("is_column", is_column[..., None], persistent=False)
        drawn_before = torch.ones(width, width).triu(1).repeat_interleave(2, 1)
        self.register_buffer("drawn_before", drawn_before, persistent=False)
        self.outputs = RowLinear(kinds, n_inputs, 1 + 4 * width)
        nn.init.zeros_(self.outputs.weight)
        self.chain = nn.Parameter(torch.zeros(len(self.outputs.weight), 4, width, 2 * width))

    def loss(self, rows: Tensor, latest: Tensor, following: Tensor) -> Tensor:
        """Of each agent's next features: (R, M, G), (R, W, M), (R, W, M) -> (M,)."""
        presence, outputs, chain = self._read(rows)
        news = _news(following, latest, axis=2).flatten(1, 2)
        outputs = outputs + (chain.flatten(1, 2) @ news).view_as(outputs)
        features = Change.read(outputs, latest).loss(following) * self.is_column
        # The own row may be all zeros, or have no columns, while other rows show that it lives.
        present = is_present(following)[:, 0]
        present = torch.cat([present.amax(0, keepdim=True), present[1:]])
        losses = surprise(presence, present) + present * features.sum(1)
        return losses[0] + present[0] * losses[1:].sum(0)

    def draw(self, rows: Tensor, latest: Tensor, luck: Tensor) -> Tensor:
        """(R, M, G), (R, W, M) and uniform numbers (R, n_draws, M) -> (R, W, M)."""
        presence, outputs, chain = self._read(rows)
        for_presence, for_stay, for_zero = (
            luck[:, : -self.width].logit().split([1, self.width, self.width], 1)
        )
        signed = TAIL_CUT * (2 * luck[:, -self.width :] - 1)
        laplacian = -signed.sign() * (1 - signed.abs()).log()
        drawn, news = torch.empty_like(latest), torch.zeros_like(latest).repeat(1, 2, 1)
        for k in reversed(range(self.width)):
            change = Change.read(outputs[:, :, k] + chain[:, :, k] @ news, latest[:, k])
            value = change.draw(for_stay[:, k], for_zero[:, k], laplacian[:, k])
            drawn[:, k] = value = value * self.is_column[:, k]
            news[:, 2 * k : 2 * k + 2] = _news(value, latest[:, k], axis=1)
        present = for_presence < presence[:, None]
        return drawn * (present & present[:1])

    def _read(self, rows: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Presence logits (R, M), outputs (R, 4, W, M) and the chain's weights (R, 4, W, 2 * W)."""
        outputs = self.outputs(rows).float().mT.contiguous()
        chain = (self.chain * self.drawn_before).index_select(0, self.outputs.kinds)
        return 3 * outputs[:, 0], outputs[:, 1:].unflatten(1, (4, -1)), chain


def _news(following: Tensor, latest: Tensor, axis: int) -> Tensor:
    """How far a feature moved, and whether it did at all, along a new axis."""
    change = following - latest
    return 10 * torch.stack([F.softsign(4 * change), change.sign().abs()], axis)
