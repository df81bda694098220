"""Returns, and PPO's objective."""

import torch
from torch import Tensor


def lambda_returns(rewards: Tensor, discounts: Tensor, values: Tensor, td_lambda: float) -> Tensor:
    """G_t = r_t + d_t ((1 - λ) V_(t+1) + λ G_(t+1)), ending in G_T = V_T.

    `rewards`, `discounts` and the result are (B, T, ...); `values` is (B, T + 1, ...).
    """
    returns = [values[:, -1]]
    for t in reversed(range(rewards.shape[1])):
        future = torch.lerp(values[:, t + 1], returns[-1], td_lambda)
        returns.append(rewards[:, t] + discounts[:, t] * future)
    return torch.stack(returns[:0:-1], dim=1)


def build_td_lambda_targets(
    rewards: Tensor,
    terminated: Tensor,
    mask: Tensor,
    target_qs: Tensor,
    n_agents: int,
    gamma: float,
    td_lambda: float,
) -> Tensor:
    """λ-returns of padded episodes, under EPyMARL's name and signature. Padding gets zero.

    `target_qs` is (B, T + 1, N) and the result (B, T, N); the other tensors are (B, T, 1 or N).
    """
    mask = mask.float()
    discounts = gamma * (1 - terminated.float()) * mask
    # An episode that was cut short bootstraps from its own last value, not from the padding's.
    padded_returns = torch.where(mask.bool(), rewards, target_qs[:, :-1])
    return lambda_returns(padded_returns, discounts, target_qs, td_lambda) * mask


def n_step_returns(rewards: Tensor, values: Tensor, ends: Tensor, gamma: float, n: int) -> Tensor:
    """Up to `n` discounted rewards, then the value of the slot reached, which is at most `ends`.

    `rewards` and the result are (B, T, N), `values` is (B, T + 1, N) and `ends` (B, 1, 1).
    Rewards must be zero from `ends` on, and values wherever nothing is to follow.
    """
    times = torch.arange(rewards.shape[1], device=rewards.device)
    ahead = times - times[:, None]
    discounts = torch.where((ahead >= 0) & (ahead < n), gamma**ahead, 0)  # (T, T)
    reached = torch.minimum(times[:, None] + n, ends)
    bootstrap = values.take_along_dim(reached, 1) * gamma ** (reached - times[:, None]).clamp(min=0)
    return discounts @ rewards + bootstrap


def clipped_surrogate(log_ratios: Tensor, advantages: Tensor, clip: float) -> Tensor:
    ratios = log_ratios.exp()
    return torch.minimum(ratios * advantages, ratios.clamp(1 - clip, 1 + clip) * advantages)
