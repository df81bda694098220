"""Algorithm 1: store real episodes, then train tokenizer, world model and policy in rounds."""

from copy import deepcopy
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...components.segments import Segments
from ...controllers.mact_controller import MACTController
from ...data.sequence_replay import Events, SequenceReplay
from ...modules.nn.layers import follow
from ...modules.nn.muon import Muon
from ...modules.units import Units
from ...modules.world_models import TokenWorldModel
from ...utils.logging import Logger
from ...utils.precision import autocast
from ...utils.randomness import seeded_initialisation
from ...utils.state import Stateful
from ..model_based.imagination import Imagination, imagine
from ..model_based.learner import ModelBasedLearner
from ..model_based.policy_update import PPO, Anchor
from ..model_based.rounds import Phase, Rounds
from .cloning import Cloning
from .duration import least_hours
from .parts import TokenizerFit, build_critic
from .settings import MACTSettings

ANCHORED_ROUNDS = 20  # on real steps, over which the pull towards the logged policy fades


class MACTLearner(ModelBasedLearner):
    settings_type = MACTSettings
    takes_action_parts = True
    random_streams = (*ModelBasedLearner.random_streams, "codebook", "augmentation", "minibatches")
    imagination: Imagination

    def __init__(
        self, mac: MACTController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        settings, layout = self.settings, mac.layout
        self.replay = SequenceReplay(
            settings.replay_capacity, settings.replay_recency, layout, args.device
        )
        with seeded_initialisation(args.seed, "world model and critic"):
            self.world_model = self.fitted_model = mac.world_model or mac.build_world_model(args)
            critic = build_critic(mac, settings.critic_type, args)
            if settings.world_model_averaging:
                # Gradients go to a twin, and the model that imagines is its moving average.
                self.fitted_model = mac.build_world_model(args)
                self.fitted_model.load_state_dict(self.world_model.state_dict())
        self.autocast = autocast(args.device, settings.precision)
        units = getattr(args, "units", None) or Units()  # a stock EPyMARL converts nothing
        self.imagination = Imagination(
            self.world_model, mac.views_of, settings.horizon, self.autocast, units
        )

        self.ppo = PPO(mac.agent, critic, settings)
        self.behaviour = None
        if getattr(args, "data", None) and settings.behaviour_kl_coef:
            self.behaviour = Cloning(deepcopy(mac.agent), mac, settings)
        self.tokenizer_fit = TokenizerFit(mac.tokenizer, settings, self.generators)
        self.world_model_optimiser = Muon(
            self.fitted_model,
            settings.world_model_lr,
            settings.world_model_muon_lr,
            settings.world_model_grad_clip,
            settings.weight_decay,
        )
        interval = settings.steps_between_rounds(layout.n_agents, layout.obs_size)
        self.rounds = Rounds(settings.warmup_steps, interval, logger, settings.learner_log_interval)

    def train(self, batch: EpisodeBatch, t_env: int, episode_num: int) -> None:
        if not self.replay.steps_seen:
            self._warn_of_the_cost()
        super().train(batch, t_env, episode_num)

    def phases(self) -> list[Phase]:
        return [
            Phase("tokenizer", self.update_tokenizer, self.settings.tokenizer_updates),
            Phase("world_model", self.update_world_model, self.settings.world_model_updates),
            Phase("policy", self.update_policy, self.settings.policy_updates),
        ]

    def update_tokenizer(self) -> dict[str, Tensor]:
        return self.tokenizer_fit.update(self.replay)

    def update_world_model(self) -> dict[str, Tensor]:
        model = self.world_model
        segments = self._sample(
            self.settings.world_model_batch_size, model.context_steps, model.segment_length
        )
        with self.autocast:
            losses = self.fitted_model.losses(segments, self.generators["augmentation"])
        self.world_model_optimiser.step(losses.total)
        if decay := self.settings.world_model_averaging:
            follow(self.world_model, self.fitted_model, decay)
        return losses.stats

    def update_policy(self) -> dict[str, Tensor]:
        n_past = max(self.world_model.context_steps, self.mac.settings.stacked_observations - 1)
        past = self._sample(self.settings.n_rollouts, n_past, n_past)
        rollouts = imagine(self.imagination, self.mac.agent, past, self.generators["imagination"])
        stats = {}
        if self.behaviour and self.from_data_alone:
            stats = self.behaviour.update(self.replay, self.generators["replay"])
        stats |= self.ppo.update(rollouts, self.generators["minibatches"], self._anchor())
        self.mac.update_test_agent()
        return stats | {
            "imagined_return": stats["imagined_return"] * self.imagination.units.reward_scale
        }

    def _anchor(self) -> Anchor | None:
        """If it let go at once, the policy would exploit what real steps have yet to correct."""
        share = 1 - self.replay.slots_played / (ANCHORED_ROUNDS * self.rounds.interval)
        if not self.behaviour or share <= 0:
            return None
        return Anchor(self.behaviour.actor, self.settings.behaviour_kl_coef, share)

    def _sample(self, count: int, before: int, length: int) -> Segments:
        """Favouring rare rewards makes a model hopeful, which only real steps can correct."""
        share = 0 if self.from_data_alone else self.settings.event_share
        events, generator = Events(share, self.settings.horizon), self.generators["replay"]
        return self.replay.sample_with_events(count, before, length, events, generator)

    def _warn_of_the_cost(self) -> None:
        if self.replay.device == "cpu" and isinstance(self.world_model, TokenWorldModel):
            hours = least_hours(
                self.world_model, self.settings, self.rounds.interval, self.autocast
            )
            self.logger.console_logger.info(
                f"Estimated duration on this CPU: more than {hours:,.1f} hours, which the "
                "transformer's arithmetic alone will take."
            )

    def _models(self) -> dict[str, Stateful]:
        twin = {"fitted_model": self.fitted_model} if self.settings.world_model_averaging else {}
        return {
            "world_model": self.world_model,
            **twin,
            "tokenizer_opt": self.tokenizer_fit.optimiser,
            "world_model_opt": self.world_model_optimiser,
            **self.ppo.models(),
        }

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        """The clone is not among the models: another run that loads those has its own logs."""
        if not self.behaviour:
            return super()._parts()
        actor, optimiser = self.behaviour.actor, self.behaviour.optimiser
        return {**super()._parts(), "behaviour": actor, "behaviour_opt": optimiser}
