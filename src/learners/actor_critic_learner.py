"""Advantage actor-critic: MAA2C, or with the independent critic IA2C."""

from copy import deepcopy
from types import SimpleNamespace
from typing import Any, Literal, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, PositiveInt, field_validator
from torch import Tensor

from ..components.episode_buffer import EpisodeBatch
from ..controllers.unrolling import unroll
from ..modules import critics
from ..utils.logging import Logger
from ..utils.maths import masked_mean, whiten
from ..utils.randomness import seeded_initialisation
from ..utils.rl_utils import build_td_lambda_targets, n_step_returns
from ..utils.settings import Fraction
from .model_free import ModelFreeLearner, ModelFreeSettings, Report
from .standardiser import Standardiser
from .transitions import Transitions


class ActorCriticSettings(ModelFreeSettings):
    agent_output_type: Literal["pi_logits"]
    critic_type: str
    entropy_coef: NonNegativeFloat
    q_nstep: PositiveInt
    add_value_last_step: bool
    mask_last_value: bool
    gae_lambda: Fraction | None
    standardise_advantages: bool

    def idle_keys(self) -> set[str]:
        if self.gae_lambda is not None:
            return super().idle_keys() | {"q_nstep", "add_value_last_step", "mask_last_value"}
        return super().idle_keys() | ({"add_value_last_step"} if self.mask_last_value else set())

    @field_validator("critic_type")
    @classmethod
    def _reads_episodes(cls, name: str) -> str:
        if name == "team_critic":
            raise ValueError("it reads what MACT's actor does. Use cv_critic or ac_critic")
        return name


class Estimates(NamedTuple):
    """What the critic makes of some steps before it learns from them. Each is (B, T, N)."""

    values: Tensor
    returns: Tensor
    advantages: Tensor


class ActorCriticLearner(ModelFreeLearner):
    settings_type: type[ActorCriticSettings] = ActorCriticSettings
    is_off_policy = False
    takes_action_parts = True

    def __init__(
        self, mac: Any, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        with seeded_initialisation(args.seed, "critic"):
            self.critic = critics.REGISTRY[args.critic_type](scheme, args).to(args.device)
        self.target_critic = deepcopy(self.critic)
        self.targets.append((self.target_critic, self.critic))
        self.files["critic"] = self.critic
        self.agent_optimiser = self.files["agent_opt"] = self.make_optimiser(mac.parameters())
        self.critic_optimiser = self.make_optimiser(self.critic.parameters())
        self.files["critic_opt"] = self.critic_optimiser
        if self.settings.standardise_returns:
            self.statistics["return_statistics"] = Standardiser(
                args.n_agents, args.device, counts_padding=not self.settings.unbiased_statistics
            )

    def update(self, batch: EpisodeBatch, steps: Transitions) -> Report:
        return self.descend(batch, self.estimate(batch, steps))

    @torch.no_grad()
    def estimate(self, batch: EpisodeBatch, steps: Transitions) -> Estimates:
        later_values = self.target_critic(batch)[..., 0]
        if standardiser := self.statistics.get("return_statistics"):
            returns = self._returns(steps, standardiser.restore(later_values))
            returns = standardiser.standardise(returns, steps.mask)
        else:
            returns = self._returns(steps, later_values)
        values = self.critic(batch)[:, :-1, :, 0]
        advantages = returns - values
        if self.settings.standardise_advantages:
            advantages = whiten(advantages, steps.mask)
        return Estimates(values, returns, advantages)

    def _returns(self, steps: Transitions, values: Tensor) -> Tensor:
        """(B, T + 1, N) -> (B, T, N)"""
        settings, (_, rewards, terminated, mask) = self.settings, steps
        if settings.gae_lambda is not None:
            return build_td_lambda_targets(
                rewards,
                terminated,
                mask,
                values,
                self.args.n_agents,
                settings.gamma,
                settings.gae_lambda,
            )
        if settings.mask_last_value:
            ends = mask.sum(1, keepdim=True).long()
            counted = F.pad(mask * (1 - terminated), (0, 0, 1, 0))
        else:  # the batch's last slot counts for every episode, even one that ended long before
            ends = torch.tensor([[[mask.shape[1]]]], device=mask.device)
            counted = F.pad(mask, (0, 0, 0, 1), value=float(settings.add_value_last_step))
        return n_step_returns(rewards, values * counted, ends, settings.gamma, settings.q_nstep)

    def descend(
        self, batch: EpisodeBatch, estimates: Estimates, old_log_probs: Tensor | None = None
    ) -> Report:
        """One step for the critic and one for the agents."""
        mask, values = Transitions.of(batch).mask, self.critic(batch)[:, :-1, :, 0]
        critic_loss = masked_mean(self.value_losses(values, estimates), mask)
        critic_grad_norm = self.critic_optimiser.step(critic_loss)

        probabilities, log_probs = self.policy(batch)
        entropy = -(probabilities * _log(probabilities)).sum(-1)
        objective = self.objective(log_probs, old_log_probs, estimates.advantages)
        pg_loss = -masked_mean(objective + self.settings.entropy_coef * entropy, mask)
        agent_grad_norm = self.agent_optimiser.step(pg_loss)
        return lambda: {
            "critic_loss": critic_loss,
            "critic_grad_norm": critic_grad_norm,
            "td_error_abs": masked_mean((estimates.returns - values).abs(), mask),
            "q_taken_mean": masked_mean(values, mask),
            "target_mean": masked_mean(estimates.returns, mask),
            "advantage_mean": masked_mean(estimates.advantages, mask),
            "pg_loss": pg_loss,
            "agent_grad_norm": agent_grad_norm,
            "pi_max": masked_mean(probabilities.amax(-1), mask),
        }

    def policy(self, batch: EpisodeBatch) -> tuple[Tensor, Tensor]:
        """All probabilities (B, T, N, A), and the log of those of the actions taken (B, T, N)."""
        probabilities = unroll(self.mac, batch[:, :-1])
        choices = batch["actions"][:, :-1]  # (B, T, N, P)
        taken = probabilities.unflatten(-1, (choices.shape[-1], -1)).gather(-1, choices[..., None])
        return probabilities, _log(taken).sum((-2, -1))

    def value_losses(self, values: Tensor, estimates: Estimates) -> Tensor:
        return (values - estimates.returns).square()

    def objective(self, log_probs: Tensor, old_log_probs: Any, advantages: Tensor) -> Tensor:
        return advantages * log_probs


def _log(probabilities: Tensor) -> Tensor:
    return (probabilities + 1e-10).log()  # unavailable actions have exactly none
