"""Returns."""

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
