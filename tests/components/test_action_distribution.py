from math import log

import pytest
from torch import tensor
from torch.testing import assert_close

from mact.components.action_distribution import ActionDistribution


def test_only_available_actions_count():
    weights = tensor([[1.0, 1, 9], [4, 9, 1], [9, 1, 9]])
    policy = ActionDistribution(weights.log(), weights < 9)
    assert_close(policy.log_prob(tensor([1, 2, 1])), tensor([0.5, 0.2, 1]).log())
    assert_close(policy.entropy(), tensor([log(2), -0.8 * log(0.8) - 0.2 * log(0.2), 0]))
    assert_close(policy.divergence_from_uniform(), tensor([0, log(1.25), 0]))
    assert policy.has_choice.tolist() == [True, True, False]


def test_the_divergence_still_pulls_on_an_action_that_is_never_taken():
    logits = tensor([0.0, -50], requires_grad=True)
    ActionDistribution(logits, tensor([True, True])).divergence_from_uniform().backward()
    assert_close(logits.grad, tensor([0.5, -0.5]))


def test_the_divergence_from_another_policy_by_hand():
    available = tensor([True, True, False])
    ours = ActionDistribution(tensor([0.0, 0, 5]), available)
    theirs = ActionDistribution(tensor([0.8, 0.2, 9]).log(), available)
    assert ours.divergence_from(theirs).item() == pytest.approx(log(0.5 / 0.8 * 0.5 / 0.2) / 2)
