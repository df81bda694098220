import pytest
import torch
from support import SMALL_LAYOUT, random_view
from torch.testing import assert_close

from mact.modules.entity_rows import EntityRows, RowLinear
from mact.modules.views import in_sight

ROWS = EntityRows(SMALL_LAYOUT)


def test_rows_are_cut_agent_by_agent_and_joined_again():
    obs = torch.rand(2, 3, 13)
    rows = ROWS.cut(obs)
    second_sample_of_the_third_agent = rows[..., 2 * 2 + 1]
    padded = torch.cat([obs[1, 2], torch.zeros(1)])
    columns = torch.tensor([[0, 1, 12], [2, 3, 4], [5, 6, 7], [8, 9, 13], [10, 11, 13]])
    assert torch.equal(second_sample_of_the_third_agent, padded[columns])
    assert_close(ROWS.join(ROWS.cut(9 * obs), obs.shape[:-1]), 9 * obs)


def test_a_row_is_described_by_hand_and_one_out_of_sight_is_remembered():
    view = random_view(1)
    view.obs[0, 0, 2:8] = torch.tensor([0.3, -0.4, 0.5, 0, 0, 0])
    view.last_seen[0, 0, 2:8] = torch.tensor([0.55, -0.4, 0.25, 0.1, 0.2, 0.3])
    view.last_actions[0, 0, -1] = 2
    seen, unseen = ROWS.describe(view).features[1:3, :, 0].tolist()
    bearing = [0.3 / 0.783, -0.4 / 0.783]
    assert seen == pytest.approx([0.9, -1.2, 1.5, -1.5, 0, 1.5, *bearing, 2, 2])
    assert unseen == pytest.approx([0.3, 0.6, 0.9, *[0] * 7])


def test_a_row_is_in_sight_if_any_of_it_is():
    obs = torch.zeros(13)
    assert not in_sight(SMALL_LAYOUT, obs).any()
    obs[[3, 11]] = -1
    assert in_sight(SMALL_LAYOUT, obs).nonzero().flatten().tolist() == [0, 1, 2, 3, 4, 10, 11, 12]


def test_rows_share_weights_within_their_kind_only():
    outputs = RowLinear(ROWS.kinds, 2, 2)(torch.ones(5, 1, 2))
    assert outputs.unique_consecutive(dim=0, return_counts=True)[1].tolist() == [1, 2, 2]
