from math import log

import pytest
import torch
from support import generator

from mact.modules.world_models.entity.change_head import SMALLEST_SCALE, ChangeHead

LATEST, CENTRE, SCALE = 0.5, 0.7, SMALLEST_SCALE + 0.05


def fixed_head(count, skew=None):
    """Two rows of one feature. Present: 0.9 and 0.8. Stay: 0.25. Else zero: 0.1."""
    head = ChangeHead(torch.arange(2), torch.ones(2, 1, dtype=torch.bool), 1, skew is not None)
    head.requires_grad_(False)
    head.outputs.bias[:, 0, :3] = torch.tensor([[0.9, 0.25, 0.1], [0.8, 0.25, 0.1]]).logit() / 3
    head.outputs.bias[:, 0, 3] = (CENTRE - LATEST) / 0.1
    head.outputs.bias[:, 0, 5:] = skew or 0
    return head, torch.zeros(count, 1, 2, 1), torch.full((count, 1, 2, 1), LATEST)


@pytest.mark.parametrize(
    ("own", "other", "likelihood"),
    [
        (0, 0, log(0.1)),  # a dead agent sees nothing, so its other rows cost nothing
        (LATEST, 0, log(0.9 * 0.25 * 0.2)),
        (0, LATEST, log(0.9 * 0.75 * 0.1 * 0.8 * 0.25)),
        (LATEST, CENTRE + 3 * SCALE, log(0.9 * 0.25 * 0.8 * 0.75 * 0.9 * 0.006 / SCALE) - 3),
    ],
)
def test_the_loss_by_hand(own, other, likelihood):
    head, *given = fixed_head(1)
    loss = head.loss(*given, torch.tensor([own, other]).float().view(1, 1, 2, 1))
    assert loss.item() == pytest.approx(-likelihood, abs=1e-4)


def test_draws_follow_the_distribution_that_is_trained():
    head, *given = fixed_head(count := 40_000)
    uniform = torch.rand(count, 1, 2, head.n_draws, generator=generator())
    drawn = head.draw(*given, uniform).view(count, 2).T
    for row, present in zip(drawn, (0.9, 0.9 * 0.8), strict=True):
        moves = row[(row != 0) & (row != LATEST)] - CENTRE
        assert (row == LATEST).float().mean() == pytest.approx(present * 0.25, abs=0.01)
        assert len(moves) / count == pytest.approx(present * 0.75 * 0.9, abs=0.01)
        assert moves.abs().median() == pytest.approx(SCALE * log(2), rel=0.05)
        assert moves.mean().abs() < SCALE / 20


@pytest.mark.parametrize(("miss", "scales_away"), [(-0.062, 2), (0.318, 3)])
def test_a_skewed_move_by_hand(miss, scales_away):
    """The scales are 0.006 + 0.05 / 2 below the centre, and 0.006 + 0.05 * 2 above it."""
    head, *given = fixed_head(1, skew=log(2))
    loss = head.loss(*given, torch.tensor([CENTRE + miss, 0]).view(1, 1, 2, 1))
    likelihood = log(0.9 * 0.75 * 0.9 * 0.2 * 0.012 / 0.137) - scales_away
    assert loss.item() == pytest.approx(-likelihood, abs=1e-4)


@pytest.mark.parametrize(("is_skewed", "mean_drawn"), [(True, 0.16), (False, 0.1)])
def test_a_skew_keeps_the_mean_of_lopsided_moves(is_skewed, mean_drawn):
    """Seven hits in ten take 0.1, and the others 0.3. Without a skew, the median is drawn."""
    head = ChangeHead(torch.arange(1), torch.ones(1, 1, dtype=torch.bool), 1, is_skewed)
    optimiser = torch.optim.Adam(head.parameters(), 0.02)
    given = torch.zeros(10, 1, 1, 1), torch.ones(10, 1, 1, 1)
    following = 1 - torch.tensor([0.1] * 7 + [0.3] * 3).view(-1, 1, 1, 1)
    for _ in range(300):
        optimiser.zero_grad()
        head.loss(*given, following).mean().backward()
        optimiser.step()
    uniform = torch.rand(10_000, 1, 1, head.n_draws, generator=generator())
    with torch.no_grad():
        drawn = head.draw(*(each.repeat(1000, 1, 1, 1) for each in given), uniform)
    assert 1 - drawn[drawn != 0].mean() == pytest.approx(mean_drawn, abs=0.01)


def test_features_that_change_together_are_drawn_together():
    head = ChangeHead(torch.zeros(1, dtype=torch.long), torch.ones(1, 2, dtype=torch.bool), 1, True)
    optimiser = torch.optim.Adam(head.parameters(), 0.05)
    given = torch.zeros(1000, 1, 1, 1), torch.full((1000, 1, 1, 2), LATEST)
    following = given[1] + 0.2 * (torch.arange(1000) % 2).view(-1, 1, 1, 1)
    for _ in range(100):
        optimiser.zero_grad()
        head.loss(*given, following).mean().backward()
        optimiser.step()
    with torch.no_grad():
        stayed = head.draw(*given, torch.rand(1000, 1, 1, head.n_draws)).view(-1, 2).T == LATEST
    assert (stayed[0] == stayed[1]).float().mean() > 0.97
    assert stayed.float().mean() == pytest.approx(0.5, abs=0.06)
