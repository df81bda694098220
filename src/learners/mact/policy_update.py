"""PPO on imagined rollouts."""

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from ...modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from ...modules.critics.team_critic import TeamCritic
from ...utils.maths import masked_mean, whiten
from ...utils.rl_utils import clipped_surrogate, lambda_returns
from ...utils.settings import Fraction
from ..optimiser import Optimiser
from .imagination import Rollouts


class PPOSettings(PolicyNetworkSettings):
    gamma: Fraction
    td_lambda: Fraction
    ppo_epochs: PositiveInt
    ppo_minibatches: PositiveInt
    eps_clip: PositiveFloat
    entropy_coef: NonNegativeFloat
    uniform_kl_coef: NonNegativeFloat
    actor_lr: PositiveFloat
    critic_lr: PositiveFloat
    policy_grad_clip: PositiveFloat
    use_ce_for_value: bool


def survival(continuations: Tensor) -> Tensor:
    """The probability that the episode is still going when each step is taken: (B, T) -> same."""
    return F.pad(continuations[:, :-1], (1, 0), value=1).cumprod(1)


def uniform_kl(log_probs: Tensor, avail_actions: Tensor) -> Tensor:
    """KL(uniform over the available actions ‖ policy): (..., A), (..., A) -> (...).

    Entropy's gradient vanishes with an action's probability, so under an entropy bonus a discarded
    action is never tried again. This one's does not.
    """
    n_choices = avail_actions.sum(-1).clamp(min=1)
    return -(log_probs * avail_actions).sum(-1) / n_choices - n_choices.log()


class PPO:
    def __init__(self, actor: MACTActor, critic: TeamCritic, settings: PPOSettings) -> None:
        self.actor, self.critic, self.settings = actor, critic, settings
        clip = settings.policy_grad_clip
        self.actor_optimiser = Optimiser.adam(actor.parameters(), settings.actor_lr, clip)
        self.critic_optimiser = Optimiser.adam(critic.parameters(), settings.critic_lr, clip)

    def update(self, rollouts: Rollouts, generator: torch.Generator) -> dict[str, Tensor]:
        """Train actor and critic on one batch. The figures returned are the last minibatch's."""
        settings = self.settings
        weights = survival(rollouts.continuations)
        with torch.no_grad():
            steps = enumerate(rollouts.frames.unbind(1))
            values = torch.stack(
                [self.critic(seen, rollouts.latents_at(t)) for t, seen in steps], 1
            )
        discounts = settings.gamma * rollouts.continuations
        returns = lambda_returns(rollouts.rewards, discounts, values, settings.td_lambda)
        advantages = whiten(returns - values[:, :-1], weights)

        stats = {"imagined_return": returns[:, 0].mean()}
        for _ in range(settings.ppo_epochs):
            order = torch.randperm(len(weights), generator=generator, device=weights.device)
            for rows in order.chunk(settings.ppo_minibatches):
                minibatch = rollouts.select(rows)
                stats |= self._update_actor(minibatch, advantages[rows], weights[rows])
                stats |= self._update_critic(minibatch, returns[rows], weights[rows])
        return stats

    def _update_actor(
        self, rollouts: Rollouts, advantages: Tensor, weights: Tensor
    ) -> dict[str, Tensor]:
        settings = self.settings
        latents = rollouts.latents_at(slice(-1))
        log_probs = self.actor(rollouts.frames[:, :-1], rollouts.avail_actions, latents)
        log_ratios = log_probs.gather(-1, rollouts.actions[..., None])[..., 0] - rollouts.log_probs
        surrogate = clipped_surrogate(log_ratios, advantages[..., None], settings.eps_clip)
        # An agent with one action, such as a dead one, has no choice to learn from.
        weights = weights[..., None] * (rollouts.avail_actions.sum(-1) > 1)
        loss = -masked_mean(surrogate, weights)
        entropy = masked_mean(-(log_probs.exp() * log_probs).sum(-1), weights)
        divergence = masked_mean(uniform_kl(log_probs, rollouts.avail_actions), weights)
        self.actor_optimiser.step(
            loss - settings.entropy_coef * entropy + settings.uniform_kl_coef * divergence
        )
        return {"pg_loss": loss, "policy_entropy": entropy}

    def _update_critic(
        self, rollouts: Rollouts, returns: Tensor, weights: Tensor
    ) -> dict[str, Tensor]:
        frames, latents = rollouts.frames[:, :-1].flatten(0, 1), rollouts.latents_at(slice(-1))
        latents = None if latents is None else latents.flatten(0, 1)
        losses = self.critic.loss(frames, returns.flatten(), latents)
        loss = masked_mean(losses, weights.flatten())
        self.critic_optimiser.step(loss)
        return {"critic_loss": loss.detach()}
