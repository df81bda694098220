"""MAMBA's PPO. Unlike MACT's, it has a value for each agent, and weighs all steps alike."""

from typing import Any

import torch
from torch import Tensor, nn

from ...modules.agents.latent_actor import LatentActor
from ...modules.nn.optimiser import Optimiser
from ...utils.maths import whiten
from ...utils.rl_utils import clipped_surrogate, lambda_returns
from ..model_based.latent_imagination import LatentRollouts
from .settings import MAMBASettings


class AgentwisePPO:
    def __init__(self, actor: LatentActor, critic: nn.Module, settings: MAMBASettings) -> None:
        self.actor, self.critic, self.settings = actor, critic, settings
        clip, decay = settings.policy_grad_clip, settings.actor_weight_decay
        # The decay is Adam's own, which passes through the moments, and not AdamW's.
        rule = torch.optim.Adam(
            actor.parameters(), settings.actor_lr, weight_decay=decay, fused=True
        )
        self.actor_optimiser = Optimiser(rule, clip)
        self.critic_optimiser = Optimiser.adam(critic.parameters(), settings.critic_lr, clip)
        self.n_steps = next(actor.parameters()).new_zeros((), dtype=torch.float64)

    @torch.no_grad()
    def estimate(self, rollouts: LatentRollouts) -> tuple[Tensor, Tensor]:
        """λ-returns of the agents' mean reward, and normalised advantages: both (B, T, N)."""
        values = torch.stack([self.critic(step) for step in rollouts.features.unbind(1)], 1)
        rewards = rollouts.rewards.mean(-1, keepdim=True)
        discounts = self.settings.gamma * rollouts.continuations
        returns = lambda_returns(rewards, discounts, values, self.settings.td_lambda)
        return returns, whiten(returns - values[:, :-1], torch.ones_like(returns))

    def update(self, rollouts: LatentRollouts, generator: torch.Generator) -> dict[str, Tensor]:
        """Train actor and critic on one batch. The figures returned are the last minibatch's."""
        returns, advantages = self.estimate(rollouts)
        chosen = (rollouts.avail_actions, rollouts.actions, rollouts.log_probs)
        fields = [
            f.flatten(0, 1) for f in (rollouts.features[:, :-1], returns, advantages, *chosen)
        ]
        stats = {"imagined_return": returns[:, 0].mean()}
        for _ in range(self.settings.ppo_epochs):
            order = torch.randperm(len(fields[0]), generator=generator, device=returns.device)
            for rows in order.split(self.settings.ppo_minibatch_size):
                stats |= self._descend(*(field.index_select(0, rows) for field in fields))
        return stats

    def _descend(
        self,
        features: Tensor,
        returns: Tensor,
        advantages: Tensor,
        avail_actions: Tensor,
        actions: Tensor,
        log_probs: Tensor,
    ) -> dict[str, Tensor]:
        settings, policy = self.settings, self.actor(features, avail_actions)
        log_ratios = policy.log_prob(actions) - log_probs
        pg_loss = -clipped_surrogate(log_ratios, advantages, settings.eps_clip).mean()
        entropy = policy.entropy().mean()
        entropy_coef = (settings.entropy_coef * settings.entropy_decay**self.n_steps).float()
        self.actor_optimiser.step(pg_loss - entropy_coef * entropy)
        self.n_steps += 1

        critic_loss = (self.critic(features) - returns).square().mean() / 2
        self.critic_optimiser.step(critic_loss)
        return {"pg_loss": pg_loss, "policy_entropy": entropy, "critic_loss": critic_loss}

    def state_dict(self) -> dict[str, Any]:
        """Only how far the entropy bonus has decayed."""
        return {"n_steps": int(self.n_steps)}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.n_steps.fill_(state["n_steps"])
