"""PPO on imagined rollouts."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from ...modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from ...modules.critics.team_critic import TeamCritic
from ...modules.entity_encoder import PolicyInputs
from ...utils.maths import masked_mean, whiten
from ...utils.rl_utils import clipped_surrogate, lambda_returns
from ...utils.settings import Fraction
from .imagination import Rollouts
from .muon import Muon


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
    policy_muon_lr: PositiveFloat | None
    policy_grad_clip: PositiveFloat
    use_ce_for_value: bool


class Minibatch(NamedTuple):
    """Single steps, (B, ...)."""

    inputs: PolicyInputs
    avail_actions: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor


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
        shared = (settings.policy_muon_lr, settings.policy_grad_clip)
        self.actor_optimiser = Muon(actor, settings.actor_lr, *shared)
        self.critic_optimiser = Muon(critic, settings.critic_lr, *shared)

    def update(self, rollouts: Rollouts, generator: torch.Generator) -> dict[str, Tensor]:
        """Train actor and critic on one batch. The figures returned are the last minibatch's."""
        settings = self.settings
        weights = survival(rollouts.continuations)
        with torch.no_grad():
            values = torch.stack([self.critic(inputs) for inputs in rollouts.inputs], 1)
        discounts = settings.gamma * rollouts.continuations
        returns = lambda_returns(rollouts.rewards, discounts, values, settings.td_lambda)
        advantages = whiten(returns - values[:, :-1], weights)

        inputs = (torch.stack(series, 1) for series in zip(*rollouts.inputs[:-1], strict=True))
        chosen = (rollouts.avail_actions, rollouts.actions, rollouts.log_probs)
        fields = [field.flatten(0, 1) for field in (*inputs, *chosen, advantages, returns, weights)]
        stats = {"imagined_return": returns[:, 0].mean()}
        for _ in range(settings.ppo_epochs):
            order = torch.randperm(weights.numel(), generator=generator, device=weights.device)
            for rows in order.chunk(settings.ppo_minibatches):
                own, entities, *rest = (field.index_select(0, rows) for field in fields)
                minibatch = Minibatch(PolicyInputs(own, entities), *rest)
                stats |= self._update_actor(minibatch) | self._update_critic(minibatch)
        return stats

    def _update_actor(self, steps: Minibatch) -> dict[str, Tensor]:
        settings = self.settings
        log_probs = self.actor(steps.inputs, steps.avail_actions)
        log_ratios = log_probs.gather(-1, steps.actions[..., None])[..., 0] - steps.log_probs
        surrogate = clipped_surrogate(log_ratios, steps.advantages[:, None], settings.eps_clip)
        # An agent with one action, such as a dead one, has no choice to learn from.
        weights = steps.weights[:, None] * (steps.avail_actions.sum(-1) > 1)
        loss = -masked_mean(surrogate, weights)
        entropy = masked_mean(-(log_probs.exp() * log_probs).sum(-1), weights)
        divergence = masked_mean(uniform_kl(log_probs, steps.avail_actions), weights)
        self.actor_optimiser.step(
            loss - settings.entropy_coef * entropy + settings.uniform_kl_coef * divergence
        )
        return {"pg_loss": loss, "policy_entropy": entropy}

    def _update_critic(self, steps: Minibatch) -> dict[str, Tensor]:
        loss = masked_mean(self.critic.loss(steps.inputs, steps.returns), steps.weights)
        self.critic_optimiser.step(loss)
        return {"critic_loss": loss.detach()}
