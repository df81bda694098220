"""PPO for MACT's actor and critic."""

from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor

from ...modules.agents.mact_actor import MACTActor
from ...modules.entity_encoder import PolicyInputs
from ...modules.nn.muon import Muon
from ...utils.maths import masked_mean, whiten
from ...utils.rl_utils import clipped_surrogate, lambda_returns
from ...utils.settings import Fraction, Settings
from ...utils.state import Stateful
from .imagination import Rollouts

NO_SIGNAL = 0.01  # a mean square of whitened advantages. It is 1 unless they were all but zero


class PPOSettings(Settings):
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


class Steps(NamedTuple):
    """Single steps, (B, ...)."""

    inputs: PolicyInputs
    avail_actions: Tensor
    actions: Tensor
    log_probs: Tensor
    advantages: Tensor
    returns: Tensor
    weights: Tensor

    @classmethod
    def of(cls, own: Tensor, entities: Tensor, *rest: Tensor) -> "Steps":
        return cls(PolicyInputs(own, entities), *rest)

    def select(self, rows: Tensor) -> "Steps":
        return self.of(*(field.index_select(0, rows) for field in (*self.inputs, *self[1:])))


class Anchor(NamedTuple):
    """A policy that the actor is held to."""

    actor: MACTActor
    coef: float
    share: float  # of the pull. The rest is towards the uniform policy, as it is without an anchor


def survival(continuations: Tensor) -> Tensor:
    """The probability that the episode is still going when each step is taken: (B, T) -> same."""
    return F.pad(continuations[:, :-1], (1, 0), value=1).cumprod(1)


class PPO:
    """The critic maps inputs (B, N, ...) to values (B,), and has `loss(inputs, returns)`."""

    def __init__(self, actor: MACTActor, critic: Any, settings: PPOSettings) -> None:
        self.actor, self.critic, self.settings = actor, critic, settings
        self.uniform_kl_coef = settings.uniform_kl_coef
        shared = (settings.policy_muon_lr, settings.policy_grad_clip)
        self.actor_optimiser = Muon(actor, settings.actor_lr, *shared)
        self.critic_optimiser = Muon(critic, settings.critic_lr, *shared)

    def models(self) -> dict[str, Stateful]:
        """All but the actor, which is the controller's."""
        optimisers = {"agent_opt": self.actor_optimiser, "critic_opt": self.critic_optimiser}
        return {"critic": self.critic, **optimisers}

    def update(
        self, rollouts: Rollouts, generator: torch.Generator, anchor: Anchor | None = None
    ) -> dict[str, Tensor]:
        """Train actor and critic on one batch."""
        weights = survival(rollouts.continuations)
        with torch.inference_mode():
            values = torch.stack([self.critic(inputs) for inputs in rollouts.inputs], 1)
        discounts = self.settings.gamma * rollouts.continuations
        returns = lambda_returns(rollouts.rewards, discounts, values, self.settings.td_lambda)
        advantages = whiten(returns - values[:, :-1], weights)

        inputs = (torch.stack(series, 1) for series in zip(*rollouts.inputs[:-1], strict=True))
        chosen = (rollouts.avail_actions, rollouts.actions, rollouts.log_probs)
        fields = (field.flatten(0, 1) for field in (*inputs, *chosen, advantages, returns, weights))
        stats = self.descend(Steps.of(*fields), generator, anchor)
        return stats | {"imagined_return": returns[:, 0].mean()}

    def descend(
        self, steps: Steps, generator: torch.Generator, anchor: Anchor | None = None
    ) -> dict[str, Tensor]:
        """Passes over `steps` in minibatches. The figures returned are the last one's."""
        device = steps.weights.device
        if hasattr(self.critic, "follow"):
            self.critic.follow(steps.returns, steps.weights)
        # Until a reward is found, only the pull to uniform has a gradient. The optimisers take full
        # steps along it however faint it is, and would soon have silenced every unit for good.
        has_signal = masked_mean(steps.advantages.square(), steps.weights) > NO_SIGNAL
        gain = has_signal | (anchor is not None)
        for _ in range(self.settings.ppo_epochs):
            order = torch.randperm(len(steps.weights), generator=generator, device=device)
            for rows in order.chunk(self.settings.ppo_minibatches):
                minibatch = steps.select(rows)
                stats = self._update_actor(minibatch, anchor, gain) | self._update_critic(minibatch)
        return stats

    def _update_actor(self, steps: Steps, anchor: Anchor | None, gain: Tensor) -> dict[str, Tensor]:
        settings = self.settings
        policy = self.actor(steps.inputs, steps.avail_actions)
        log_ratios = policy.log_prob(steps.actions) - steps.log_probs
        surrogate = clipped_surrogate(log_ratios, steps.advantages[:, None], settings.eps_clip)
        weights = steps.weights[:, None] * policy.has_choice
        stats = {
            "pg_loss": -masked_mean(surrogate, weights),
            "policy_entropy": masked_mean(policy.entropy(), weights),
        }
        loss = stats["pg_loss"] - settings.entropy_coef * stats["policy_entropy"]
        pull = self.uniform_kl_coef * masked_mean(policy.divergence_from_uniform(), weights)
        if anchor:
            with torch.no_grad():
                other = anchor.actor(steps.inputs, steps.avail_actions)
            stats["behaviour_kl"] = masked_mean(policy.divergence_from(other), weights)
            pull = pull.lerp(anchor.coef * stats["behaviour_kl"], anchor.share)
        self.actor_optimiser.step(gain * (loss + pull))
        return stats

    def _update_critic(self, steps: Steps) -> dict[str, Tensor]:
        loss = masked_mean(self.critic.loss(steps.inputs, steps.returns), steps.weights)
        self.critic_optimiser.step(loss)
        return {"critic_loss": loss.detach()}
