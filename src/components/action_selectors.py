"""Action selectors, chosen by `action_selector` and built as `(args)`."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any, Literal

import numpy as np
import torch
from pydantic import NonNegativeInt
from torch import Tensor

from ..utils.randomness import make_generator, quantile_index, sample_index
from ..utils.settings import Fraction, Settings
from ..utils.state import collect_states, restore_states
from .epsilon_schedules import DecayThenFlatSchedule


class ActionSelector(ABC):
    """Training and testing draw from separate streams, so a test never alters the run."""

    def __init__(self, args: SimpleNamespace) -> None:
        self.generators = {
            mode: make_generator(args.seed, f"{mode} actions", args.device)
            for mode in ("training", "test")
        }

    @abstractmethod
    def select_action(
        self, agent_inputs: Tensor, avail_actions: Tensor, t_env: int, test_mode: bool = False
    ) -> Tensor:
        """(B, N, A), (B, N, A) -> (B, N)"""

    def generator(self, test_mode: bool) -> torch.Generator:
        return self.generators["test" if test_mode else "training"]

    def state_dict(self) -> dict[str, Any]:
        return collect_states(self.generators)

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore_states(self.generators, state)


class SamplingSettings(Settings):
    agent_output_type: Literal["pi_logits"]


class MultinomialSettings(SamplingSettings):
    test_greedy: bool


class EpsilonGreedySettings(Settings):
    epsilon_start: Fraction
    epsilon_finish: Fraction
    epsilon_anneal_time: NonNegativeInt
    evaluation_epsilon: Fraction


class SoftPoliciesSelector(ActionSelector):
    """Samples from the policy's probabilities, in tests too."""

    settings_type: type[Settings] = SamplingSettings

    def select_action(
        self, agent_inputs: Tensor, avail_actions: Tensor, t_env: int, test_mode: bool = False
    ) -> Tensor:
        return sample_index(agent_inputs * avail_actions, self.generator(test_mode))[..., 0]


class MultinomialActionSelector(SoftPoliciesSelector):
    """Samples in training; in tests takes the likeliest action if `test_greedy`."""

    settings_type = MultinomialSettings

    def __init__(self, args: SimpleNamespace) -> None:
        super().__init__(args)
        self.test_greedy = args.test_greedy

    def select_action(
        self, agent_inputs: Tensor, avail_actions: Tensor, t_env: int, test_mode: bool = False
    ) -> Tensor:
        if test_mode and self.test_greedy:
            return agent_inputs.masked_fill(avail_actions.logical_not(), -torch.inf).argmax(-1)
        return super().select_action(agent_inputs, avail_actions, t_env, test_mode)


class JointSelector(MultinomialActionSelector):
    """On a `share` of training steps, all agents sample with one random number.

    Each still follows its own policy. But agents that explore apart almost never do the same thing
    at the same time, and so never learn what that would earn.
    """

    def __init__(self, args: SimpleNamespace, share: float) -> None:
        super().__init__(args)
        self.share = share

    def select_action(
        self, agent_inputs: Tensor, avail_actions: Tensor, t_env: int, test_mode: bool = False
    ) -> Tensor:
        if test_mode or not self.share:
            return super().select_action(agent_inputs, avail_actions, t_env, test_mode)
        generator, shape = self.generator(test_mode), (2, *agent_inputs.shape[:-1], 1)
        own, toss = torch.rand(shape, generator=generator, device=generator.device)
        uniform = torch.where(toss[:, :1] < self.share, own[:, :1], own)
        return quantile_index(agent_inputs * avail_actions, uniform)[..., 0]


class EpsilonGreedyActionSelector(ActionSelector):
    """Takes the best available action, or with probability ε any available one."""

    settings_type = EpsilonGreedySettings

    def __init__(self, args: SimpleNamespace) -> None:
        super().__init__(args)
        self.schedule = DecayThenFlatSchedule(
            args.epsilon_start, args.epsilon_finish, args.epsilon_anneal_time, decay="linear"
        )
        self.evaluation_epsilon = args.evaluation_epsilon
        self.epsilon = self.schedule.eval(0)

    def select_action(
        self, agent_inputs: Tensor, avail_actions: Tensor, t_env: int, test_mode: bool = False
    ) -> Tensor:
        self.epsilon = self.evaluation_epsilon if test_mode else self.schedule.eval(t_env)
        generator, (*agents, n_actions) = self.generator(test_mode), agent_inputs.shape
        device = generator.device
        uniform = torch.rand((*agents, 1 + n_actions), generator=generator, device=device)
        # The runner needs the actions on the CPU anyway, and NumPy is quicker with so few numbers.
        noise, values, available = (
            x.numpy(force=True) for x in (uniform, agent_inputs, avail_actions)
        )
        scores = np.where(noise[..., :1] < self.epsilon, noise[..., 1:], values)
        return torch.as_tensor(np.where(available, scores, -np.inf).argmax(-1), device=device)


REGISTRY: dict[str, Callable[[SimpleNamespace], Any]] = {
    "epsilon_greedy": EpsilonGreedyActionSelector,
    "multinomial": MultinomialActionSelector,
    "soft_policies": SoftPoliciesSelector,
}
