from math import log

import pytest
import torch
from support import generator, randomise
from torch import tensor
from torch.testing import assert_close

from mact.modules.world_models.flat import column_head
from mact.modules.world_models.flat.column_head import ColumnChange, ColumnHead


def described(obs):
    return torch.cat([obs, torch.zeros_like(obs), obs.sign().abs()], -1)


def outputs_during(call, monkeypatch):
    """What each column's distribution was read from."""
    found, read = [], ColumnChange.read
    with monkeypatch.context() as patch:
        patch.setattr(ColumnChange, "read", lambda *given: found.append(given[0]) or read(*given))
        return call(), found


def test_the_loss_of_each_fate_by_hand():
    """It becomes zero with probability 1/4, and else stays with 1/2. The scale is 4 × 0.05."""
    change = ColumnChange(*tensor([-log(3), 0, 0.6, 0.2, 0.5]))
    not_zero, moving = 3 * log(4 / 3), 2 * (0.2 / 0.2 + log(0.2 / 0.006))
    expected = [3 * log(4), not_zero + log(2), not_zero + log(2) + moving]
    assert [change.loss(tensor(x)).item() for x in (0.0, 0.5, 0.8)] == pytest.approx(expected)
    from_zero = change._replace(latest=tensor(0.0))
    assert from_zero.loss(tensor(0.8)).item() == pytest.approx(not_zero + moving)


@torch.no_grad()
@pytest.mark.parametrize("n_columns", [1, 5, 19])
def test_it_draws_from_the_distributions_that_it_is_trained_on(n_columns, monkeypatch):
    head, features = randomise(ColumnHead(n_columns, 4)), torch.randn(6, 2, 4)
    head.death.bias.fill_(-99)
    columns = described(torch.rand(6, 2, n_columns) * (torch.rand(6, 2, n_columns) > 0.3))
    drawn, by_pass = outputs_during(lambda: head.draw(features, columns, generator()), monkeypatch)
    _, (trained,) = outputs_during(lambda: head.loss(features, columns, drawn), monkeypatch)
    assert drawn.any()
    assert_close(torch.stack(by_pass, 1), trained, atol=1e-5, rtol=1e-5)


@torch.no_grad()
def test_a_column_hears_earlier_passes_of_its_own_block_and_the_two_beside_it(monkeypatch):
    head, features, obs = randomise(ColumnHead(32, 4)), torch.randn(1, 1, 4), torch.rand(1, 1, 32)
    moved = obs + 0.1 * (torch.arange(32) == 13)
    before, after = (
        outputs_during(lambda x=x: head.loss(features, described(obs), x), monkeypatch)[1][0]
        for x in (obs, moved)
    )
    assert (before != after).any(2).flatten().nonzero()[:, 0].tolist() == [6, 7, 14, 15, 22, 23]


@torch.no_grad()
def test_agents_who_expect_the_same_draw_the_same_but_die_apart():
    head = ColumnHead(9, 4)
    head.death.bias.fill_(1)  # which makes it a toss of a coin
    drawn = head.draw(torch.zeros(400, 2, 4), described(torch.full((400, 2, 9), 0.5)), generator())
    lives = column_head.is_alive(drawn).bool()
    both = lives.all(1)
    assert both.float().mean() == pytest.approx(0.25, abs=0.06)
    assert torch.equal(drawn[both, 0], drawn[both, 1])
    assert drawn[both].std() > 0


def test_its_weights_grow_in_proportion_to_the_columns():
    few, more, most = (sum(p.numel() for p in ColumnHead(n, 4).parameters()) for n in (8, 88, 168))
    assert most - more == more - few


def test_columns_that_vanish_together_are_drawn_so():
    """Five columns across two blocks go out of sight on the toss of a coin."""
    head, features = ColumnHead(12, 1), torch.zeros(200, 1, 1)
    obs, optimiser = torch.full((200, 1, 12), 0.5), torch.optim.Adam(head.parameters(), 0.05)
    following = obs.clone()
    following[:100, :, 5:10] = 0
    for _ in range(80):
        optimiser.zero_grad()
        head.loss(features, described(obs), following).mean().backward()
        optimiser.step()
    with torch.no_grad():
        in_sight = (head.draw(features, described(obs), generator())[:, 0, 5:10] != 0).sum(1)
    assert (in_sight == 0).float().mean() == pytest.approx(0.5, abs=0.12)
    assert (in_sight % 5 == 0).float().mean() > 0.97
