from support import make_args
from torch import tensor
from torch.testing import assert_close

from mact.learners.mact.policy_update import (
    PPOSettings,
    entropy_weight,
    clipped_surrogate,
    survival,
)


def test_a_step_counts_as_much_as_the_episode_is_likely_to_reach_it():
    assert survival(tensor([[0.5, 0.5, 0, 1]])).tolist() == [[1, 0.5, 0.25, 0]]


def test_clipping_removes_only_the_incentive_to_go_further():
    ratios, advantages = tensor([1.5, 1.5, 0.5, 0.5, 1.1]), tensor([2.0, -2, 2, -2, 2])
    assert_close(clipped_surrogate(ratios.log(), advantages, 0.2), tensor([2.4, -3, 1, -1.6, 2.2]))


def test_the_entropy_weight_grows_only_below_the_target():
    settings = PPOSettings.from_args(make_args("entropy_coef=0.01", "entropy_gain=0.2"))
    weights = entropy_weight(tensor([0.1, 0.5, 0.9]), target=0.5, settings=settings)
    assert_close(weights, tensor([0.09, 0.01, 0.01]))
