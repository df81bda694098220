"""REINFORCE with a baseline, for each agent on its own rollouts."""

from copy import deepcopy

import torch
from torch import Tensor

from ...modules.agents.latent_actor import LatentActor
from ...modules.critics.latent_critics import SeparateCritics
from ...modules.nn.layers import follow
from ...modules.nn.optimiser import Optimiser
from ...utils.maths import masked_mean
from ...utils.rl_utils import lambda_returns
from ..model_based.latent_imagination import LatentRollouts
from ..model_based.policy_update import survival
from .settings import MATWMSettings


def return_scale(returns: Tensor) -> Tensor:
    """Each agent's range from the 5th percentile to the 95th, and at least 1: (B, T, N) -> (N,)."""
    low, high = (returns.flatten(0, 1).quantile(share, dim=0) for share in (0.05, 0.95))
    return (high - low).clamp(min=1)


class Reinforce:
    def __init__(
        self, actor: LatentActor, critic: SeparateCritics, settings: MATWMSettings
    ) -> None:
        self.actor, self.critic, self.settings = actor, critic, settings
        self.average_critic = deepcopy(critic).requires_grad_(False)
        clip = settings.policy_grad_clip
        self.actor_optimiser = Optimiser.adam(actor.parameters(), settings.actor_lr, clip)
        self.critic_optimiser = Optimiser.adam(critic.parameters(), settings.critic_lr, clip)

    def update(self, rollouts: LatentRollouts) -> dict[str, Tensor]:
        """One step for actors and critics. An imagined step counts as far as it is reached."""
        settings, features = self.settings, rollouts.features[:, :-1]
        with torch.no_grad():
            values, averaged = self.critic(rollouts.features), self.average_critic(features)
        discounts = settings.gamma * rollouts.continuations
        returns = lambda_returns(rollouts.rewards, discounts, values, settings.td_lambda)
        advantages = (returns - values[:, :-1]) / return_scale(returns)
        weights = torch.vmap(survival, in_dims=-1, out_dims=-1)(rollouts.continuations)

        policy = self.actor(features, rollouts.avail_actions)
        pg_loss = -masked_mean(policy.log_prob(rollouts.actions) * advantages, weights)
        entropy = masked_mean(policy.entropy(), weights)
        self.actor_optimiser.step(pg_loss - settings.entropy_coef * entropy)

        critic_loss = masked_mean(
            self.critic.loss(features, torch.stack([returns, averaged])), weights
        )
        self.critic_optimiser.step(critic_loss)
        follow(self.average_critic, self.critic, settings.critic_averaging)
        return {
            "imagined_return": returns[:, 0].mean(),
            "pg_loss": pg_loss,
            "policy_entropy": entropy,
            "critic_loss": critic_loss,
        }
