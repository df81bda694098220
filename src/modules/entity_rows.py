"""Observations as rows of one width: the agent's own, then one for each entity.

Outside this module, rows are (..., N, R, C). In memory R leads and the samples come last, which
lets one batched product give each kind of row its own weights. `_pack` and `_unpack` turn one
into the other, and as a rule copy nothing.
"""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..components.entity_layout import ALLY, NO_TARGET, EntityLayout
from ..components.segments import RECALLED_ACTIONS
from ..utils.maths import squash, squashed_columns, unsquash
from .views import AgentView

OFFSET_NAMES = (("dx", "relative_x", "position_x"), ("dy", "relative_y", "position_y"))
CLOCK_SCALE = 50  # steps: about an episode
# Gains that bring each input to a deviation near 1, which the layers' initial weights expect.
VALUE_GAIN = 3
FLAG_GAIN = 2
LARGE_CHANGE = 0.25  # a step's change of a feature at which its signal is half saturated
CONTACT_SQUARED = 0.011  # the squared distance of units that touch; a bearing peaks there


class Described(NamedTuple):
    features: Tensor  # (..., N, R, F)
    latest: Tensor  # (..., N, R, W): the row, or what it was when last in sight
    present: Tensor  # (..., N, R, 1)


def _pack(rows: Tensor) -> Tensor:
    """(..., N, R, C) -> (R, M, C), where M counts each agent's samples in turn."""
    return rows.movedim((-2, -3), (0, 1)).flatten(1, -2)


def _unpack(packed: Tensor, agents: torch.Size) -> Tensor:
    """(R, M, C) -> (*agents, R, C), where `agents` ends in N."""
    return packed.unflatten(1, (agents[-1], *agents[:-1])).movedim((0, 1), (-2, -3))


def by_feature(*parts: Tensor) -> Tensor:
    """Joins (..., N, R, C) on C, stored so that arithmetic on one feature is contiguous."""
    return _unpack(torch.cat([_pack(part).mT for part in parts], 1).mT, parts[0].shape[:-2])


def row_product(weights: Tensor, rows: Tensor) -> Tensor:
    """(R, outputs, C), (..., N, R, C) -> (..., N, R, outputs), stored as by `by_feature`."""
    return _unpack(weights.bmm(_pack(rows).mT).mT, rows.shape[:-2])


def mix_rows(shares: Tensor, rows: Tensor) -> Tensor:
    """Weighted sums of rows: (count, R), (..., N, R, C) -> (..., N, count, C)."""
    packed = _pack(rows)
    return _unpack((shares @ packed.flatten(1)).unflatten(1, packed.shape[1:]), rows.shape[:-2])


def is_present(rows: Tensor) -> Tensor:
    """(..., R, W) -> (..., R, 1)"""
    return _unpack(_pack(rows).mT.abs().sum(1).sign()[..., None], rows.shape[:-2])


def change_signal(change: Tensor) -> Tensor:
    """Sensitive to small changes, and within ±1 for any."""
    return F.softsign(change / LARGE_CHANGE)


def _action_kinds(layout: EntityLayout) -> Tensor:
    """One-hot, with all aimed actions of one kind. A continuous part is its number, within ±1."""
    if layout.continuous_actions:
        return torch.linspace(-1, 1, layout.n_choices)[:, None]
    if layout.action_parts > 1:
        return torch.eye(layout.n_choices) * layout.action_parts**-0.5
    free = (torch.tensor(layout.action_targets) == NO_TARGET).all(0)
    return F.one_hot(torch.where(free, free.cumsum(0) - 1, free.sum())).float()


class EntityRows(nn.Module):
    columns: Tensor  # (R, W): each row's columns, padded with the index O
    places: Tensor  # (O,): where each column lies among the R * W
    kinds: Tensor  # (R,): 0 for the agent's own row, then each group's number
    kind_means: Tensor  # (kinds, R): averages the rows of each kind
    ordered: Tensor  # (R,): whether a row's place in its group may mean something
    offsets: Tensor  # (R, 2, W): picks a row's position relative to the agent, if it has one
    units: Tensor  # (R * N,): which unit each agent's row describes
    targets: Tensor  # (N, A): the row that an action aims at, or 0
    action_kinds: Tensor  # (choices, C): what an action, or a part of one, is like

    def __init__(self, layout: EntityLayout) -> None:
        super().__init__()
        rows, kinds = [layout.own_columns], [0]
        names: list[tuple[str, ...]] = [()]
        for kind, group in enumerate((g for g in layout.groups if g.count), start=1):
            starts = range(group.start, group.stop, group.width)
            rows += [tuple(range(at, at + group.width)) for at in starts]
            offset = ("dx", "dy")[: len(group.measured_from)]
            features = offset + group.features[len(offset) :]
            kinds, names = kinds + [kind] * group.count, names + [features] * group.count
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
        ordered = [group.ordered for group in layout.groups for _ in range(group.count)]
        buffers = {
            "columns": columns,
            "places": columns.flatten().argsort()[: layout.obs_size],
            "kinds": torch.tensor(kinds),
            "kind_means": members / members.sum(1, keepdim=True),
            "ordered": torch.tensor([False, *ordered]),
            "offsets": offsets,
            "units": torch.tensor(units).T.flatten(),
            "targets": targets - NO_TARGET,
            "action_kinds": _action_kinds(layout),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer, persistent=False)
        self.n_units, self.n_features = len(numbers), 2 * self.width + 4
        self.action_parts = layout.action_parts
        self.action_width = layout.action_parts * self.action_kinds.shape[1]
        self.n_recalled = RECALLED_ACTIONS * self.action_width + 1

    def cut(self, obs: Tensor) -> Tensor:
        """(..., N, O) -> (..., N, R, W), squashed."""
        return _unpack(self._cut(obs).mT, obs.shape[:-1])

    def join(self, rows: Tensor) -> Tensor:
        """(..., N, R, W) -> (..., N, O)"""
        columns = unsquash(_pack(rows).mT.flatten(0, 1).index_select(0, self.places))
        return _unpack(columns.T[None], rows.shape[:-2]).squeeze(-2)

    def aimed(self, actions: Tensor) -> Tensor:
        """1 at the row that an action aims at, or else the agent's: (..., N) -> (..., N, R, 1)"""
        agents = actions.shape[:-1] if self.action_parts > 1 else actions.shape
        return _unpack(self._aimed(actions).mT, agents)

    def describe_actions(self, actions: Tensor, agents: torch.Size) -> Tensor:
        """Of one or more by each agent: (*agents, ...) -> (*agents, C)"""
        return F.embedding(actions, self.action_kinds).flatten(len(agents))

    def describe(self, view: AgentView) -> Described:
        """Each row's values, change, bearing, presence, and whether the last action aimed at it."""
        now, before = self._cut(view.obs), self._cut(view.last_seen)
        present, known = (rows.abs().sum(1, keepdim=True).sign() for rows in (now, before))
        latest = torch.addcmul(now, before, 1 - present)
        change = change_signal((now - before) * (present * known))
        # The bearing grows as the unit nears, so that its mean over rows points at the danger.
        offset = self.offsets @ now
        bearing = offset / (VALUE_GAIN * (offset.square().sum(1, keepdim=True) + CONTACT_SQUARED))
        flags = [FLAG_GAIN * present, FLAG_GAIN * self._aimed(view.last_actions[..., -1])]
        features = torch.cat([VALUE_GAIN * latest, VALUE_GAIN * change, bearing, *flags], 1)
        return Described(*(_unpack(x.mT, view.clock.shape) for x in (features, latest, present)))

    def recalled(self, view: AgentView) -> Tensor:
        """The kinds of the last actions, and the time: (..., N, n_recalled)."""
        clock = squash(view.clock[..., None] / CLOCK_SCALE)
        return torch.cat([self.describe_actions(view.last_actions, view.clock.shape), clock], -1)

    def sum_by_unit(self, rows: Tensor) -> Tensor:
        """Over every row that describes it, whoever's: (..., N, R, C) -> (..., units, C)."""
        by_observer = _pack(rows).reshape(len(self.units), *rows.shape[:-3], rows.shape[-1])
        sums = by_observer.new_zeros(self.n_units, *by_observer.shape[1:])
        return sums.index_add_(0, self.units, by_observer).movedim(0, -2)

    def spread_to_rows(self, units: Tensor) -> Tensor:
        """To every row that describes it: (..., units, C) -> (..., N, R, C)."""
        by_observer = units.movedim(-2, 0).index_select(0, self.units)
        return by_observer.unflatten(0, (-1, self.n_agents)).movedim((0, 1), (-2, -3))

    def _cut(self, obs: Tensor) -> Tensor:
        """(..., N, O) -> (R, W, M)"""
        return squashed_columns(obs.movedim(-2, 0).flatten(0, -2), self.columns)

    def _aimed(self, actions: Tensor) -> Tensor:
        """(..., N) -> (R, 1, M)"""
        agents = torch.arange(self.n_agents, device=actions.device)
        rows = torch.arange(len(self.kinds), device=actions.device)
        actions = actions[..., 0] if self.action_parts > 1 else actions  # none of which aims
        targets = self.targets[agents, actions].movedim(-1, 0).flatten()
        return (rows[:, None, None] == targets).float()


class RowLayer(nn.Module):
    """A linear layer for each kind of row: hidden, with a ReLU, or a read-out that starts at 0."""

    kinds: Tensor

    def __init__(
        self, kinds: Tensor, n_inputs: int, n_outputs: int, bias: bool = True, hidden: bool = True
    ) -> None:
        super().__init__()
        self.is_hidden = hidden
        self.register_buffer("kinds", kinds.unique(return_inverse=True)[1], persistent=False)
        shape = (len(kinds.unique()), n_inputs, n_outputs)
        self.weight = nn.Parameter(torch.randn(shape) * n_inputs**-0.5 * hidden)
        self.bias = nn.Parameter(torch.zeros(shape[0], 1, n_outputs)) if bias else None

    def forward(self, rows: Tensor, *terms: Tensor) -> Tensor:
        """(..., N, R, inputs) -> (..., N, R, outputs). It needs a bias, or `terms` to add.

        A term is (..., N, R or 1, outputs), or (R, 1, outputs) if all agents share it.
        """
        shared = [] if self.bias is None else [self.bias.index_select(0, self.kinds)]
        first, *others = shared + [term if term.ndim == 3 else _pack(term) for term in terms]
        outputs = torch.baddbmm(first, _pack(rows), self.weight.index_select(0, self.kinds))
        for term in others:
            outputs += term
        return _unpack(outputs.relu_() if self.is_hidden else outputs, rows.shape[:-2])
