"""`mappo_entity`: MACT's actor, critic and inputs, trained by PPO on real episodes."""

from functools import partial
from types import SimpleNamespace
from typing import Any, Literal

import torch
from pydantic import NonNegativeInt
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...controllers.mact_controller import MACTController
from ...data.sequence_replay import SequenceReplay
from ...utils.logging import Logger
from ...utils.maths import whiten
from ...utils.randomness import seeded_initialisation
from ...utils.rl_utils import build_td_lambda_targets
from ...utils.state import Stateful
from ..model_based.policy_update import PPO, Steps
from ..model_based.rounds import Phase, run_round
from ..persistent import PersistentLearner
from .parts import TokenizerFit, build_critic, every_step, read_last_step
from .settings import TeamPPOSettings, TokenizerTrainingSettings


class RealPPOSettings(TokenizerTrainingSettings, TeamPPOSettings):
    actor_input: Literal["obs"]
    common_reward: Literal[True]
    learner_log_interval: NonNegativeInt


class RealPPOLearner(PersistentLearner):
    settings_type = RealPPOSettings
    takes_action_parts = True
    random_streams = ("replay", "codebook", "minibatches")

    def __init__(
        self, mac: MACTController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        self.tokenizer_fit = TokenizerFit(mac.tokenizer, self.settings, self.generators)
        with seeded_initialisation(args.seed, "critic"):
            critic = build_critic(mac, self.settings.critic_type, args)
        self.ppo, self.next_log_at = PPO(mac.agent, critic, self.settings), 0

    def train(self, batch: EpisodeBatch, t_env: int, episode_num: int) -> None:
        tokenizer = self.tokenizer_fit.phase(SequenceReplay.holding(batch, self.mac.layout))
        policy = Phase("policy", partial(self._update_policy, batch), 1)
        stats = run_round([tokenizer, policy], t_env)
        if t_env >= self.next_log_at:
            self.next_log_at = t_env + self.settings.learner_log_interval
            for name, value in stats.items():
                self.logger.log_stat(name, value, t_env)

    @torch.no_grad()
    def estimate(self, batch: EpisodeBatch) -> Steps:
        segments, filled = every_step(self.mac, batch), batch["filled"][..., 0] > 0
        inputs, avail_actions, actions = read_last_step(self.mac, segments)
        values = self.ppo.critic(inputs)
        by_episode = values.new_zeros(filled.shape).masked_scatter(filled, values)
        returns = build_td_lambda_targets(
            batch["reward"][:, :-1],
            batch["terminated"][:, :-1],
            batch["filled"][:, 1:],
            by_episode[..., None],
            1,
            self.settings.gamma,
            self.settings.td_lambda,
        )[..., 0][filled[:, 1:]]
        log_probs = self.mac.agent(inputs, avail_actions).log_prob(actions)
        acted, weights = segments.valid[:, -1], torch.ones_like(returns)
        chosen = (field[acted] for field in (*inputs, avail_actions, actions, log_probs))
        return Steps.of(*chosen, whiten(returns - values[acted], weights), returns, weights)

    def _update_policy(self, batch: EpisodeBatch) -> dict[str, Tensor]:
        stats = self.ppo.descend(self.estimate(batch), self.generators["minibatches"])
        self.mac.update_test_agent()
        return stats

    def _models(self) -> dict[str, Stateful]:
        return {"tokenizer_opt": self.tokenizer_fit.optimiser} | self.ppo.models()

    def state_dict(self) -> dict[str, Any]:
        return super().state_dict() | {"next_log_at": self.next_log_at}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.next_log_at = state["next_log_at"]
