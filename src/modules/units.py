"""A task's own units, and standard ones in which its numbers lie within about ±1.

Each scale is fixed by the first episodes in which its number varies, and never moves again. So
what has been learnt or stored stays true, and results do not depend on the units that a task uses.
"""

from copy import copy
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..components.action_distribution import has_choice
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch
from ..utils.maths import squash, unsquash
from .views import in_sight

MARGIN = 0.1  # of an entity's range, left between zero and its nearest value
# A value this many times the median offset, such as a code of 9999, would set a scale at which the
# tokenizer could not tell the usual ones apart.
OUTLIER_RATIO = 100


def _reach(offsets: Tensor) -> Tensor:
    """The largest of each column, outliers aside: (count, C) -> (C,)."""
    usual = torch.where(offsets > 0, offsets, torch.nan).nanmedian(0).values
    return (offsets * (offsets <= OUTLIER_RATIO * usual)).amax(0)


class ColumnUnits(nn.Module):
    """Shifts and scales each column. Values past the first ones' range grow logarithmically.

    A column is counted from its median. In an entity's row zeros mean "absent", and so they stay
    zeros, and its origin lies outside the values seen. Rows of one kind share their units.
    An entity's position is counted from the agent's, if the layout says where those are.
    """

    origin: Tensor  # (O,)
    scale: Tensor  # (O,): 0 until the column has varied. Till then it reads as 0.
    is_own: Tensor  # (O,): outside every entity's row
    measured_from: Tensor  # (O,): the column that is first taken from each, or -1

    def __init__(self, layout: EntityLayout) -> None:
        super().__init__()
        self.layout, self.groups = layout, [group for group in layout.groups if group.count]
        self.register_buffer("origin", torch.zeros(layout.obs_size))
        self.register_buffer("scale", torch.zeros(layout.obs_size))
        is_own = torch.isin(torch.arange(layout.obs_size), torch.tensor(layout.own_columns))
        self.register_buffer("is_own", is_own, persistent=False)
        measured_from = torch.full((layout.obs_size,), -1)
        for group in self.groups:
            for at, column in enumerate(group.measured_from):
                measured_from[group.start + at : group.stop : group.width] = column
        self.register_buffer("measured_from", measured_from, persistent=False)

    def forward(self, values: Tensor) -> Tensor:
        """(..., O) -> the same."""
        has_varied = self.scale > 0
        return squash(self._offsets(values) * has_varied / torch.where(has_varied, self.scale, 1))

    def restore(self, standard: Tensor) -> Tensor:
        relative = self.origin + self.scale * unsquash(standard)
        return self._unless_absent(standard, relative + self._own_position(relative))

    def choose_origin(self, values: Tensor) -> None:
        """From (count, O)."""
        self.origin.copy_(values.median(0).values)
        values = self._unless_absent(values, values - self._own_position(values))
        for group in self.groups:
            rows = values[:, group.start : group.stop].reshape(-1, group.width)
            present = rows[rows.any(1)] if rows.any() else rows
            low, high = present.aminmax(dim=0)
            margin = MARGIN * (high - low)
            nearest_to_zero = torch.zeros_like(low).clamp(low - margin, high + margin)
            self.origin[group.start : group.stop] = (nearest_to_zero * (low < high)).repeat(
                group.count
            )

    def choose_missing_scales(self, values: Tensor) -> None:
        """From (count, O)."""
        offsets = self._offsets(values).abs()
        if not offsets[:, self.scale == 0].any():  # a constant column brings every batch here
            return
        reach = _reach(offsets)
        for group in self.groups:
            rows = offsets[:, group.start : group.stop].reshape(-1, group.width)
            reach[group.start : group.stop] = _reach(rows).repeat(group.count)
        self.scale.copy_(torch.where(self.scale > 0, self.scale, reach))

    def _offsets(self, values: Tensor) -> Tensor:
        return self._unless_absent(values, values - self._own_position(values) - self.origin)

    def _own_position(self, values: Tensor) -> Tensor:
        """In the columns that are measured from it, and zeros elsewhere."""
        return F.pad(values, (0, 1))[..., self.measured_from]

    def _unless_absent(self, values: Tensor, results: Tensor) -> Tensor:
        return results * (self.is_own | in_sight(self.layout, values)) if self.groups else results


class Units(nn.Module):
    """Of observations, states and rewards."""

    reward_scale: Tensor  # the mean size of the first rewards that were not zero; 0 before them
    is_calibrated: Tensor
    has_absences: Tensor

    def __init__(
        self, obs: EntityLayout | None = None, state_size: int = 0, rewards: bool = False
    ) -> None:
        """It converts nothing, or `rewards` alone, or those with observations and states."""
        super().__init__()
        self.is_active = rewards
        self.obs = ColumnUnits(obs) if obs else None
        self.state = ColumnUnits(EntityLayout.flat(state_size, 1, 1)) if obs else None
        self.register_buffer("reward_scale", torch.tensor(float(not rewards)))
        self.register_buffer("is_calibrated", torch.tensor(not rewards))
        self.register_buffer("has_absences", torch.tensor(False))

    @property
    def measures_from_agent(self) -> bool:
        return self.obs is not None and any(group.measured_from for group in self.obs.groups)

    def calibrate(self, batches: list[EpisodeBatch]) -> None:
        """Fix every scale that is still open and that these episodes show."""

        def played(field: str) -> Tensor:
            return torch.cat([batch[field][batch["filled"][..., 0] > 0] for batch in batches])

        if self.obs and self.state:
            obs = played("obs")
            absent = self._is_absent(obs, played("avail_actions"))
            self.has_absences |= absent.any()
            for units, values in ((self.obs, obs[~absent]), (self.state, played("state"))):
                if len(values) and not self.is_calibrated:
                    units.choose_origin(values)
                if len(values) and not units.scale.all():
                    units.choose_missing_scales(values)
        if not self.reward_scale and (sizes := played("reward").abs()).any():
            self.reward_scale.copy_(sizes[sizes > 0].mean())
        self.is_calibrated.fill_(True)

    def standard_obs(self, obs: Tensor, avail_actions: Tensor) -> Tensor:
        """(..., O), (..., A) -> (..., O)"""
        return self.obs(obs) * ~self._is_absent(obs, avail_actions)[..., None] if self.obs else obs

    def task_obs(self, obs: Tensor, avail_actions: Tensor) -> Tensor:
        if not self.obs:
            return obs
        absent = self.has_absences & self._is_absent(obs, avail_actions)
        return self.obs.restore(obs) * ~absent[..., None]

    def standard_rewards(self, rewards: Tensor) -> Tensor:
        return rewards / torch.where(self.reward_scale > 0, self.reward_scale, 1)

    def standard_batch(self, batch: EpisodeBatch) -> EpisodeBatch:
        if not self.is_active:
            return batch
        fields = {
            "obs": self.standard_obs(batch["obs"], batch["avail_actions"]),
            "state": self.state(batch["state"]) * batch["filled"] if self.state else batch["state"],
            "reward": self.standard_rewards(batch["reward"]),
        }
        return with_fields(batch, fields)

    def _is_absent(self, obs: Tensor, avail_actions: Tensor) -> Tensor:
        """A dead or absent agent, like padding, has zeros and no choice. They measure nothing."""
        assert self.obs
        return (obs.abs().sum(-1) == 0) & ~has_choice(avail_actions, self.obs.layout.action_parts)


def with_fields(batch: EpisodeBatch, fields: dict[str, Tensor]) -> EpisodeBatch:
    """A batch that shares all other fields with this one."""
    changed, data = copy(batch), batch.data
    changed.data = SimpleNamespace(
        **vars(data) | {"transition_data": data.transition_data | fields}
    )
    return changed
