"""The next tokens of an observation that has no declared structure.

Columns are cut into K blocks of P, and all blocks are drawn at once, a column in each pass. A
column hears what its own block and the two beside it have drawn so far, since columns that change
together usually lie together. So the passes are few, and the cost is linear in the columns.

Inside this module tensors are (K, P, ..., M), where M counts B * N samples and is contiguous.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...nn.layers import ReadOut
from ..entity.change_head import (
    INITIAL_SCALE,
    LARGEST_LOG_GROWTH,
    LOGIT_GAIN,
    SMALLEST_SCALE,
    TAIL_CUT,
    cross_entropy,
)

PASSES = 8
N_OUTPUTS = 7  # a column's
N_SIGNALS = 3  # what is said of a column, before a step and of the step
DIRECT_GAIN = 5  # of the weights from one column straight to another, which are few and large
USUAL_MOVE = 0.1  # until each column's own is learnt
USUAL_VALUE = 0.3  # of a column that leaves zero
# A wrong zero or a wrong death leads to observations unlike any real one, so they weigh more.
ZERO_WEIGHT = 3
DEATH_WEIGHT = 10


def move_loss(miss: Tensor, scale: Tensor) -> Tensor:
    """A Laplacian's negative log-likelihood, counted from the least that it can be."""
    return miss.abs() / scale + (scale / SMALLEST_SCALE).log()


def laplacian(uniform: Tensor) -> Tensor:
    """Standard Laplacian numbers, less the far tails."""
    signed = TAIL_CUT * (2 * uniform - 1)
    return -signed.sign() * (1 - signed.abs()).log()


class ColumnChange(NamedTuple):
    """A column becomes zero, or else stays as it was, or else takes a Laplacian value."""

    zero: Tensor  # a logit
    stay: Tensor  # a logit
    centre: Tensor
    scale: Tensor
    latest: Tensor

    @classmethod
    def read(cls, outputs: Tensor, latest: Tensor, usual_move: Tensor) -> "ColumnChange":
        """From (..., N_OUTPUTS, M). Zero often means "absent", so it has outputs of its own."""
        stay, if_zero, otherwise = outputs.split([1, 3, 3], -2)
        is_set = latest.sign().abs()
        zero, shift, growth = torch.lerp(if_zero, otherwise, is_set.unsqueeze(-2)).unbind(-2)
        unit = USUAL_VALUE + is_set * (usual_move - USUAL_VALUE)
        scale = SMALLEST_SCALE + unit / 2 * growth.clamp(max=LARGEST_LOG_GROWTH).exp()
        zero = LOGIT_GAIN * (zero + 1 - 2 * is_set)
        return cls(zero, LOGIT_GAIN * stay[..., 0, :], latest + unit * shift, scale, latest)

    def loss(self, following: Tensor) -> Tensor:
        is_set, moves = following.sign().abs(), (following - self.latest).sign().abs()
        staying = cross_entropy(self.stay, 1 - moves) * self.latest.sign().abs()
        # A likelihood spends most effort on what is best known. This is Seitzer et al.'s β-NLL.
        balance = (self.scale.detach() / INITIAL_SCALE).clamp(max=4).sqrt()
        value = staying + moves * balance * move_loss(following - self.centre, self.scale)
        return ZERO_WEIGHT * cross_entropy(self.zero, 1 - is_set) + is_set * value

    def draw(self, zero_noise: Tensor, stay_noise: Tensor, move_noise: Tensor) -> Tensor:
        """The first two are standard logistic numbers, and the third is standard Laplacian."""
        stays = (stay_noise < self.stay) & (self.latest != 0)
        moved = torch.addcmul(self.centre, self.scale, move_noise)
        return torch.where(stays, self.latest, moved) * (zero_noise >= self.zero)


class ColumnHead(nn.Module):
    is_column: Tensor  # (K, P, 1): 0 on the last block's padding
    drawn_before: Tensor  # (P, 1, 3, P, 1): whether one column of a block may hear another

    def __init__(self, n_columns: int, n_inputs: int) -> None:
        super().__init__()
        self.n_columns, n_passes = n_columns, min(n_columns, PASSES)
        self.shape = n_blocks, _ = -(-n_columns // n_passes), n_passes
        is_column = torch.arange(n_blocks * n_passes).view(*self.shape, 1) < n_columns
        self.register_buffer("is_column", is_column.float(), persistent=False)
        drawn_before = torch.ones(n_passes, n_passes).tril(-1)[:, None, None, :, None]
        self.register_buffer("drawn_before", drawn_before, persistent=False)
        self.death = ReadOut(n_inputs, 1)
        self.outputs = ReadOut(n_inputs, is_column.numel() * N_OUTPUTS)
        self.log_moves = nn.Parameter(torch.zeros(n_columns))
        self.skip = nn.Parameter(torch.zeros(n_blocks, n_passes * N_OUTPUTS, n_passes * N_SIGNALS))
        self.chain = nn.Parameter(torch.zeros(*self.shape, N_OUTPUTS, 3, n_passes, N_SIGNALS))

    def usual_moves(self) -> Tensor:
        """(O,)"""
        return USUAL_MOVE * (DIRECT_GAIN * self.log_moves).clamp(-1.5, 3).exp()

    def loss(self, features: Tensor, columns: Tensor, following: Tensor) -> Tensor:
        """(B, N, G), what is said of the columns (B, N, 3 * O) and (B, N, O) -> (B, N)."""
        death, outputs, latest, usual, chain = self._read(features, columns)
        lives, following = is_alive(following), self._by_block(following)
        heard = _with_neighbours(_changes(following, latest, usual.detach()))
        outputs = _add_product(outputs, chain, heard)
        misses = ColumnChange.read(outputs, latest, usual).loss(following) * self.is_column
        misses = misses.sum((0, 1)).view_as(lives)
        return DEATH_WEIGHT * cross_entropy(death, 1 - lives) + lives * misses

    def draw(self, features: Tensor, columns: Tensor, generator: torch.Generator) -> Tensor:
        """(B, N, O). Agents share their random numbers, so what they all see has one fate."""
        death, outputs, latest, usual, chain = self._read(features, columns)
        (n_samples, n_agents), device = death.shape, death.device
        lives = torch.rand(death.shape, generator=generator, device=device) >= death.sigmoid()
        uniform = torch.rand((3, *self.shape, n_samples), generator=generator, device=device)
        noises = torch.cat([uniform[:2].logit(), laplacian(uniform[2:])])
        noises = noises.repeat_interleave(n_agents, -1)

        drawn, changes = torch.empty_like(latest), _changes(latest, latest, usual)
        heard = _with_neighbours(changes).unflatten(1, (3, -1, N_SIGNALS))
        for p in range(self.shape[1]):
            own = _add_product(outputs[:, p], chain[:, p], heard)
            value = ColumnChange.read(own, latest[:, p], usual[:, p]).draw(*noises[:, :, p])
            drawn[:, p] = value = value * self.is_column[:, p]
            news = _with_neighbours(_changes(value, latest[:, p], usual[:, p]))
            heard[:, :, p] = news.unflatten(1, (3, -1))
        return drawn.flatten(0, 1)[: self.n_columns].T.unflatten(0, lives.shape) * lives[..., None]

    def _read(self, features: Tensor, columns: Tensor) -> tuple[Tensor, ...]:
        """Death's logits, the outputs, the latest values, the usual moves and the chain."""
        said = torch.stack([self._by_block(part) for part in columns.chunk(N_SIGNALS, -1)], 2)
        read = torch.addmm(
            self.outputs.bias[:, None], self.outputs.weight, features.flatten(0, 1).T
        )
        outputs = _add_product(read.view(*self.shape, N_OUTPUTS, -1), DIRECT_GAIN * self.skip, said)
        lived = is_alive(columns[..., : self.n_columns])
        death = LOGIT_GAIN * (self.death(features)[..., 0].float() + 2 - 3 * lived)
        usual = self._by_block(self.usual_moves()) + 1 - self.is_column
        chain = (DIRECT_GAIN * self.chain * self.drawn_before).flatten(3)
        return death, outputs, said[:, :, 0], usual, chain

    def _by_block(self, values: Tensor) -> Tensor:
        """(..., O) -> (K, P, M)"""
        padding = self.is_column.numel() - self.n_columns
        padded = F.pad(values.reshape(-1, self.n_columns).T, (0, 0, 0, padding))
        return padded.contiguous().unflatten(0, self.shape)


def is_alive(obs: Tensor) -> Tensor:
    """(..., O) -> (...). A dead or absent agent observes zeros."""
    return obs.abs().sum(-1).sign()


def _add_product(outputs: Tensor, weights: Tensor, inputs: Tensor) -> Tensor:
    """Block by block: (K, ..., M) + (K, ..., C) @ (K, C, M), where C may be several axes."""
    flat = (part.flatten(1, -2) for part in (outputs, weights, inputs))
    return torch.baddbmm(*flat).view_as(outputs).float()


def _changes(following: Tensor, latest: Tensor, usual_move: Tensor) -> Tensor:
    """How far each moved, whether it did, and whether it left or became zero: (..., 3, M)."""
    is_set, was_set = following.sign().abs(), latest.sign().abs()
    move = (following - latest) * is_set * was_set
    return torch.stack(
        [F.softsign(move / usual_move), move.sign().abs(), 2 * (is_set - was_set)], -2
    )


def _with_neighbours(blocks: Tensor) -> Tensor:
    """(K, ..., M) -> (K, 3 * ..., M): the block before, the block itself and the one after."""
    padded = F.pad(blocks.flatten(1, -2), (0, 0, 0, 0, 1, 1))
    return torch.cat([padded[:-2], padded[1:-1], padded[2:]], 1)
