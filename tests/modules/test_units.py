from math import log

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import generator
from torch import tensor
from torch.testing import assert_close

from mact.components.entity_layout import NO_TARGET, EntityGroup, EntityLayout
from mact.components.task import Task
from mact.modules.nn.layers import TwoHotHead
from mact.modules.units import ColumnUnits, Units

TWO_ROWS = EntityLayout(4, (EntityGroup("box", 0, 2, ("size", "dx")),), ((NO_TARGET,),))


def fitted(values, layout=None):
    units = ColumnUnits(layout or EntityLayout.flat(values.shape[1], 1, 1))
    units.choose_origin(values)
    units.choose_missing_scales(values)
    return units


def test_columns_by_hand_and_one_that_varies_only_later():
    units = fitted(tensor([[10.0, 7], [12, 7], [16, 7]]))
    assert_close(units(tensor([[10.0, 9], [20, 7]])), tensor([[-0.5, 0], [1 + log(2), 0]]))
    units.choose_missing_scales(tensor([[99.0, 3]]))
    assert_close(units(tensor([10.0, 9])), tensor([-0.5, 0.5]))


@given(st.floats(1e-3, 1e3), st.floats(-10, 10))
def test_any_scale_and_shift_give_the_same_standard_values_and_come_back(scale, shift):
    values = torch.randn(21, 3, generator=generator())
    moved = (values + shift) * scale
    units = fitted(moved[:11])
    assert_close(units(moved), fitted(values[:11])(values), atol=1e-4, rtol=0)
    assert_close(units.restore(units(moved)), moved, atol=1e-4 * scale, rtol=1e-4)


def test_an_absent_entity_stays_zeros_and_a_present_one_never_becomes_them():
    """Sizes of 100 to 110 are counted from 99. dx takes in zero, and keeps it."""
    values = tensor([[100.0, 0, 0, 0], [110, -4, 105, 2]])
    units = fitted(values, TWO_ROWS)
    assert_close(units(values), tensor([[1 / 11, 0, 0, 0], [1, -1, 6 / 11, 0.5]]))
    assert_close(units.restore(units(values)), values)


def test_padding_and_absent_agents_measure_nothing_and_rewards_keep_their_sign():
    sizes = {"n_agents": 2, "n_actions": 2, "obs_shape": 1, "state_shape": 1}
    batch = Task(sizes, None, None).empty_batch(common_reward=True, n_slots=5)
    played = {"obs": [[50, 0], [52, 0], [54, 0]], "state": [5, 6, 8], "reward": [0, -10, 30]}
    batch.update(played | {"avail_actions": [[[1, 1], [1, 0]]] * 3}, ts=slice(3))
    units = Units(EntityLayout.flat(1, 2, 2), 1, rewards=True)
    units.calibrate([batch])
    standard = units.standard_batch(batch)
    assert standard["obs"][0, :, :, 0].T.tolist() == [[-1, 0, 1, 0, 0], [0] * 5]
    assert standard["state"].flatten().tolist() == [-0.5, 0, 1, 0, 0]
    assert standard["reward"].flatten().tolist() == [0, -0.5, 1.5, 0, 0]
    assert torch.equal(units.task_obs(standard["obs"], batch["avail_actions"]), batch["obs"])


@pytest.mark.parametrize(("limit", "reached"), [(1095, 1095.6), (1e8, 5993)])
def test_two_hot_bins_reach_their_limit(limit, reached):
    head, features = TwoHotHead(1, limit), torch.ones(1)
    assert head(features).abs() < 1e-3
    optimiser = torch.optim.Adam(head.parameters(), 0.5)
    for _ in range(300):
        optimiser.zero_grad()
        head.loss(features, tensor(5993.0)).backward()
        optimiser.step()
    assert head(features).item() == pytest.approx(reached, rel=0.01)


def test_a_code_for_no_reading_does_not_flatten_the_readings():
    units = fitted(tensor([0.0, 1, 2] * 6 + [9999])[:, None])
    assert units(tensor([[0.0], [1], [2]])).flatten().tolist() == [-1, 0, 1]


def test_positions_are_counted_from_the_agents_own_and_come_back():
    """The offsets are -2, 4 and 1, so their unit is 4. The last box is out of sight."""
    boxes = EntityGroup("box", 0, 2, ("x", "size"), measured_from=(4,))
    values = tensor([[8.0, 1, 14, 2, 10], [21, 2, 0, 0, 20]])
    units = fitted(values, EntityLayout(5, (boxes,), ((NO_TARGET,),)))
    assert_close(units(values)[:, [0, 2]], tensor([[-0.5, 1], [0.25, 0]]))
    assert_close(units.restore(units(values)), values)
