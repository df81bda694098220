from math import log

from torch import tensor
from torch.testing import assert_close

from mact.learners.mact.policy_update import survival, uniform_kl
from mact.utils.rl_utils import clipped_surrogate


def test_a_step_counts_as_much_as_the_episode_is_likely_to_reach_it():
    assert survival(tensor([[0.5, 0.5, 0, 1]])).tolist() == [[1, 0.5, 0.25, 0]]


def test_clipping_removes_only_the_incentive_to_go_further():
    ratios, advantages = tensor([1.5, 1.5, 0.5, 0.5, 1.1]), tensor([2.0, -2, 2, -2, 2])
    assert_close(clipped_surrogate(ratios.log(), advantages, 0.2), tensor([2.4, -3, 1, -1.6, 2.2]))


def test_the_divergence_from_uniform_counts_only_available_actions():
    log_probs = tensor([[0.5, 0.5, 0], [0.8, 0, 0.2], [0, 1, 0]]).log().clamp(min=-1e9)
    assert_close(uniform_kl(log_probs, log_probs > -1e9), tensor([0, log(1.25), 0]))


def test_the_divergence_still_pulls_on_an_action_that_is_never_taken():
    logits = tensor([0.0, -50], requires_grad=True)
    uniform_kl(logits.log_softmax(-1), tensor([True, True])).backward()
    assert_close(logits.grad, tensor([0.5, -0.5]))
