import pytest
from torch import tensor
from torch.testing import assert_close

from mact.learners.mact.policy_update import EntropyBonus, clipped_surrogate, survival


def test_a_step_counts_as_much_as_the_episode_is_likely_to_reach_it():
    assert survival(tensor([[0.5, 0.5, 0, 1]])).tolist() == [[1, 0.5, 0.25, 0]]


def test_clipping_removes_only_the_incentive_to_go_further():
    ratios, advantages = tensor([1.5, 1.5, 0.5, 0.5, 1.1]), tensor([2.0, -2, 2, -2, 2])
    assert_close(clipped_surrogate(ratios.log(), advantages, 0.2), tensor([2.4, -3, 1, -1.6, 2.2]))


def test_the_entropy_weight_chases_its_target_and_keeps_to_its_floor():
    bonus = EntropyBonus(floor=0.01, target=0.5)

    def weight_after_a_while_at(entropy):
        for _ in range(20):
            bonus(tensor(entropy), largest=tensor(2.0))
        return bonus.weight.item()

    raised = weight_after_a_while_at(0.5)
    assert raised > 0.012
    assert weight_after_a_while_at(1.0) == raised
    assert weight_after_a_while_at(2.0) == pytest.approx(0.01)
