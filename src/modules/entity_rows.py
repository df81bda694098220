"""Observations as rows of one width: the agent's own, then one for each entity.

The R rows lead and the M = N * samples axis is last, agent by agent. One batched product then
gives each kind of row its own weights, and arithmetic on a feature runs over contiguous memory.
"""

from typing import NamedTuple, cast

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..components.entity_layout import ALLY, NO_TARGET, EntityLayout
from ..utils.maths import squash, unsquash
from .views import RECALLED_ACTIONS, View

OFFSET_NAMES = (("dx", "relative_x", "position_x"), ("dy", "relative_y", "position_y"))
CLOCK_SCALE = 50


class Described(NamedTuple):
    features: Tensor  # (R, F, M)
    latest: Tensor  # (R, W, M): the row, or what it was when last in sight
    present: Tensor  # (R, 1, M)


def by_agent(values: Tensor) -> Tensor:
    """(..., N, C) -> (M, C)"""
    return values.movedim(-2, 0).flatten(0, -2)


def by_sample(values: Tensor, shape: torch.Size) -> Tensor:
    """(M, ...) -> (*shape, ...), where `shape` ends in N."""
    return values.unflatten(0, (shape[-1], *shape[:-1])).movedim(0, len(shape) - 1)


class EntityRows(nn.Module):
    columns: Tensor  # (R, W): each row's columns, padded with the index O
    places: Tensor  # (O,): where each column lies among the R * W
    kinds: Tensor  # (R,): 0 for the agent's own row, then each group's number
    kind_means: Tensor  # (kinds, R): averages the rows of each kind
    offsets: Tensor  # (R, 2, W): picks a row's position relative to the agent, if it has one
    units: Tensor  # (R * N,): which unit each agent's row describes
    targets: Tensor  # (N, A): the row that an action aims at, or 0
    action_kinds: Tensor  # (A, kinds of action), one-hot. All aimed actions are of one kind.

    def __init__(self, layout: EntityLayout) -> None:
        super().__init__()
        rows, kinds = [layout.own_columns], [0]
        names: list[tuple[str, ...]] = [()]
        for kind, group in enumerate((g for g in layout.groups if g.count), start=1):
            starts = range(group.start, group.stop, group.width)
            rows += [tuple(range(at, at + group.width)) for at in starts]
            kinds, names = kinds + [kind] * group.count, names + [group.features] * group.count
        self.width, self.n_agents = max(map(len, rows)), layout.n_agents
        columns = torch.tensor(
            [(row + (layout.obs_size,) * self.width)[: self.width] for row in rows]
        )
        offsets = torch.zeros(len(rows), 2, self.width)
        for row, features in enumerate(names):
            for axis, known in enumerate(OFFSET_NAMES):
                offsets[row, axis, : len(features)] = torch.tensor([f in known for f in features])

        numbers: dict[tuple[str, int], int] = {}
        units = [
            [numbers.setdefault(unit, len(numbers)) for unit in [(ALLY, i), *layout.identities(i)]]
            for i in range(layout.n_agents)
        ]
        targets, members = torch.tensor(layout.action_targets), F.one_hot(torch.tensor(kinds)).T
        free = (targets == NO_TARGET).all(0)
        buffers = {
            "columns": columns,
            "places": columns.flatten().argsort()[: layout.obs_size],
            "kinds": torch.tensor(kinds),
            "kind_means": members / members.sum(1, keepdim=True),
            "offsets": offsets,
            "units": torch.tensor(units).T.flatten(),
            "targets": targets - NO_TARGET,
            "action_kinds": F.one_hot(torch.where(free, free.cumsum(0) - 1, free.sum())).float(),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self.n_units, self.n_features = len(numbers), 2 * self.width + 4
        self.n_recalled = RECALLED_ACTIONS * self.action_kinds.shape[1] + 1

    def cut(self, obs: Tensor) -> Tensor:
        """(..., N, O) -> (R, W, M), squashed."""
        features = F.pad(squash(by_agent(obs)).T, (0, 0, 0, 1)).contiguous()
        return features.index_select(0, self.columns.flatten()).unflatten(0, self.columns.shape)

    def join(self, rows: Tensor, shape: torch.Size) -> Tensor:
        """(R, W, M) -> (*shape, O)"""
        return by_sample(unsquash(rows.flatten(0, 1).index_select(0, self.places)).T, shape)

    def aimed(self, actions: Tensor) -> Tensor:
        """1 at the row that each action aims at, or else at the agent's: (..., N) -> (R, 1, M)."""
        agents = torch.arange(self.n_agents, device=actions.device)
        rows = torch.arange(len(self.kinds), device=actions.device)
        return (rows[:, None, None] == by_agent(self.targets[agents, actions, None]).T).float()

    def describe(self, view: View) -> Described:
        """Each row's values, change, bearing, presence, and whether the last action aimed at it."""
        now, before = self.cut(view.obs), self.cut(view.last_seen)
        present, known = is_present(now), is_present(before)
        latest = torch.addcmul(now, before, 1 - present)
        change = F.softsign((now - before) * (4 * present * known))
        # The bearing grows as the unit nears, so that its mean over rows points at the danger.
        offset = self.offsets @ now
        bearing = offset / (3 * offset.square().sum(1, keepdim=True) + 0.033)
        flags = [2 * present, 2 * self.aimed(view.last_actions[..., -1])]
        return Described(torch.cat([3 * latest, 3 * change, bearing, *flags], 1), latest, present)

    def recalled(self, view: View) -> Tensor:
        """The kinds of the last actions, and the time: (..., N, n_recalled)."""
        clock = squash(view.clock[..., None] / CLOCK_SCALE)
        return torch.cat([F.embedding(view.last_actions, self.action_kinds).flatten(-2), clock], -1)


def mean_by_kind(kind_means: Tensor, rows: Tensor) -> Tensor:
    """(kinds, R), (R, M, G) -> (kinds, M, G)"""
    return (kind_means @ rows.flatten(1)).unflatten(1, rows.shape[1:])


def is_present(rows: Tensor) -> Tensor:
    """(R, W, M) -> (R, 1, M)"""
    return rows.abs().sum(1, keepdim=True).sign()


class RowLinear(nn.Module):
    """A linear layer for each kind of row."""

    kinds: Tensor

    def __init__(self, kinds: Tensor, n_inputs: int, n_outputs: int, bias: bool = True) -> None:
        super().__init__()
        self.register_buffer("kinds", kinds.unique(return_inverse=True)[1], persistent=False)
        shape = (len(kinds.unique()), n_inputs, n_outputs)
        self.weight = nn.Parameter(torch.randn(shape) * n_inputs**-0.5)
        self.bias = nn.Parameter(torch.zeros(shape[0], 1, n_outputs)) if bias else None

    def forward(self, rows: Tensor, added: Tensor | None = None) -> Tensor:
        """(R, M, inputs) -> (R, M, outputs). Without a bias, it takes a term that broadcasts."""
        term = cast(Tensor, added) if self.bias is None else self.bias.index_select(0, self.kinds)
        return torch.baddbmm(term, rows, self.weight.index_select(0, self.kinds))
