from types import SimpleNamespace

import torch
from support import generator, random_view
from torch.testing import assert_close

from mact.learners.mact.doubt import DoubtedModel
from mact.modules.world_models.interface import Prediction


def model_that_sees(*biases):
    """At step t its three rollouts see noise plus `biases[t]`. They earn 1, and may then end."""

    def step(memory, view, actions, generator):
        obs = torch.rand(view.obs.shape, generator=generator)
        obs += torch.tensor(next(memory))[:, None, None]
        return Prediction(view._replace(obs=obs), None, torch.ones(3), torch.tensor([1, 1, 0.5]))

    def start(views, actions):
        return iter(biases), None

    return SimpleNamespace(start=start, step=step, context_steps=0, rollouts_at_once=None)


def rewards_of(*gaps):
    unbiased = model_that_sees(*[[0.0] * 3] * len(gaps))
    model = DoubtedModel(unbiased, model_that_sees(*gaps), price=torch.tensor(0.5))
    (memory, _), view, numbers = model.start(None, None), random_view(3), generator()
    return torch.stack([model.step(memory, view, None, numbers).reward for _ in gaps])


def test_gaps_are_priced_by_how_far_they_exceed_the_first_steps_mean():
    rewards = rewards_of([0.0, 0.1, 0.2], [0.2, -0.3, 0.6])
    assert_close(rewards, 1 - 0.5 * torch.tensor([[-1, 0, 1 * 0.5], [1, 2, 5 * 0.5]]))


def test_chance_that_both_models_expect_is_free():
    assert_close(rewards_of([0.0] * 3, [0.0] * 3), torch.ones(2, 3))
