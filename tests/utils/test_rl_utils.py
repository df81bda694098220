from torch import tensor
from torch.testing import assert_close

from mact.utils.rl_utils import build_td_lambda_targets, lambda_returns, n_step_returns


def test_lambda_returns():
    # G_2 = 3 + 0.5 * 40; G_1 = 2 + 0.25 * (0.75 * 30 + 0.25 * 23); G_0 = 1 + (15 + 0.25 * G_1)
    returns = lambda_returns(
        tensor([[1.0, 2, 3]]), tensor([[1, 0.25, 0.5]]), tensor([[10.0, 20, 30, 40]]), 0.25
    )
    assert_close(returns, tensor([[18.265625, 9.0625, 23]]))


def test_td_lambda_targets_stop_at_an_ending_and_bootstrap_from_a_cut():
    rewards = tensor([[1.0, 2, 0], [1, 2, 0]])[..., None]
    terminated = tensor([[0, 1, 0], [0, 0, 0]])[..., None]
    mask = tensor([[1, 1, 0], [1, 1, 0]])[..., None]
    values = tensor([[10.0, 20, 30, 999], [10, 20, 30, 999]])[..., None]
    targets = build_td_lambda_targets(rewards, terminated, mask, values, 1, 0.5, 0.5)
    assert_close(targets[..., 0], tensor([[6.5, 2, 0], [10.25, 17, 0]]))


def test_n_step_returns_stop_at_each_episodes_end():
    rewards = tensor([[1.0, 2, 4], [8, 0, 0]])[..., None]
    values = tensor([[0.0, 16, 32, 64], [0, 16, 99, 99]])[..., None]
    returns = n_step_returns(rewards, values, tensor([3, 1]).view(2, 1, 1), gamma=0.5, n=2)
    assert returns[0, :, 0].tolist() == [1 + 1 + 8, 2 + 2 + 16, 4 + 32]
    assert returns[1, 0, 0] == 8 + 8
