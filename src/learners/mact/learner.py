"""Algorithm 1: store real episodes, then train tokenizer, world model and policy in rounds."""

from copy import deepcopy
from functools import partial
from math import ceil
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...components.segments import Segments
from ...controllers.mact_controller import MACTController
from ...data.sequence_replay import Events, SequenceReplay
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
from .doubt import DoubtedModel
from .duration import least_hours
from .model_fit import ModelFit
from .parts import TokenizerFit, build_critic
from .settings import MACTSettings
from .settling import SETTLED_PULL, Stage

CAUTIOUS_ROUNDS = 20  # on real steps, over which the guards of offline learning fade


class MACTLearner(ModelBasedLearner):
    settings_type = MACTSettings
    takes_action_parts = True
    random_streams = (*ModelBasedLearner.random_streams, "codebook", "augmentation", "minibatches")
    imagination: Imagination
    stage = Stage.EARLY

    def __init__(
        self, mac: MACTController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        settings, layout = self.settings, mac.layout
        self.replay = SequenceReplay(
            settings.replay_capacity, settings.replay_recency, layout, args.device
        )
        self.autocast = autocast(args.device, settings.precision)
        with seeded_initialisation(args.seed, "world model and critic"):
            build = partial(mac.build_world_model, args)
            self.world_model = mac.world_model or build()
            critic = build_critic(mac, settings.critic_type, args)
            self.model_fit = ModelFit(self.world_model, build, settings, self.autocast)
        units = getattr(args, "units", None) or Units()  # a stock EPyMARL converts nothing
        self.imagination = Imagination(
            self.world_model, mac.views_of, settings.horizon, self.autocast, units
        )

        self.ppo = PPO(mac.agent, critic, settings)
        self.tokenizer_fit = TokenizerFit(mac.tokenizer, settings, self.generators)
        self.behaviour, self.second_fit, has_logs = None, None, getattr(args, "data", None)
        if has_logs and settings.behaviour_kl_coef:
            self.behaviour = Cloning(deepcopy(mac.agent), mac, settings)
        if settings.disagreement_coef and (has_logs or settings.settle_after):
            # AC-CPC would only make it slower: nothing reads its representations.
            build = partial(mac.build_world_model, SimpleNamespace(**vars(args) | {"cpc_coef": 0}))
            with seeded_initialisation(args.seed, "second world model"):
                self.second_fit = ModelFit(build(), build, settings, self.autocast)
        interval = settings.steps_between_rounds(layout.n_agents, layout.obs_size)
        self.rounds = Rounds(settings.warmup_steps, interval, logger, settings.learner_log_interval)

    def train(self, batch: EpisodeBatch, t_env: int, episode_num: int) -> None:
        if not self.replay.steps_seen:
            self._warn_of_the_cost()
        # The replay also counts logged steps, and t_env those before a loaded checkpoint.
        steps = min(t_env, self.replay.steps_seen)
        self.stage = Stage.at(steps, self.settings.settle_after, self.rounds.interval)
        super().train(batch, t_env, episode_num)

    def phases(self) -> list[Phase]:
        model_updates = self.settings.world_model_updates
        if self.second_fit and self.stage is Stage.SETTLED:  # the two models share them
            model_updates = ceil(model_updates / 2)
        return [
            Phase("tokenizer", self.update_tokenizer, self.settings.tokenizer_updates),
            Phase("world_model", self.update_world_model, model_updates),
            Phase("policy", self.update_policy, self.settings.policy_updates),
        ]

    def update_tokenizer(self) -> dict[str, Tensor]:
        obs = self.tokenizer_fit.sample(self.replay)
        return self.learn_from(obs, "tokenizer", self.tokenizer_fit.fit)

    def update_world_model(self) -> dict[str, Tensor]:
        if self.second_fit and (self.caution or self.stage is not Stage.EARLY):
            self._update("second_world_model", self.second_fit)
        return self._update("world_model", self.model_fit)

    def update_policy(self) -> dict[str, Tensor]:
        n_past = max(self.world_model.context_steps, self.mac.settings.stacked_observations - 1)
        past = self._sample(self.settings.n_rollouts, n_past, n_past)
        if self.caution or self.stage is Stage.SETTLED:  # a graph would freeze their weights
            stats = self._learn_in_imagination(past)
        else:
            stats = self.learn_from(past, "policy", self._learn_in_imagination)
        return stats | {
            "imagined_return": stats["imagined_return"] * self.imagination.units.reward_scale
        }

    @property
    def caution(self) -> float:
        """It fades from 1, or the policy would exploit what real steps have yet to correct."""
        if not (self.replay.slots_logged and (self.second_fit or self.behaviour)):
            return 0
        return max(0, 1 - self.replay.slots_played / (CAUTIOUS_ROUNDS * self.rounds.interval))

    def _learn_in_imagination(self, past: Segments) -> dict[str, Tensor]:
        settings, imagination, stats, anchor = self.settings, self.imagination, {}, None
        doubt, pull = (1, SETTLED_PULL) if self.stage is Stage.SETTLED else (self.caution, 1)
        self.ppo.uniform_kl_coef = pull * settings.uniform_kl_coef
        if self.second_fit and doubt:
            price = doubt * settings.disagreement_coef * self.replay.reward_deviation()
            doubted = DoubtedModel(self.world_model, self.second_fit.model, price)
            imagination = imagination._replace(model=doubted)
        rollouts = imagine(imagination, self.mac.agent, past, self.generators["imagination"])
        if self.behaviour and self.caution:
            anchor = Anchor(self.behaviour.actor, settings.behaviour_kl_coef, self.caution)
            if self.from_data_alone:
                stats = self.behaviour.update(self.replay, self.generators["replay"])
        stats |= self.ppo.update(rollouts, self.generators["minibatches"], anchor)
        self.mac.update_test_agent()
        return stats

    def _update(self, name: str, fit: ModelFit) -> dict[str, Tensor]:
        count, model = self.settings.world_model_batch_size, fit.model
        segments = self._sample(count, model.context_steps, model.segment_length)
        update = partial(fit.update, generator=self.generators["augmentation"])
        return self.learn_from(segments, name, update)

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
        tokenizer = {"tokenizer_opt": self.tokenizer_fit.optimiser}
        return self.model_fit.models() | tokenizer | self.ppo.models()

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        """The guards are not among the models: another run that loads those has its own data."""
        parts = super()._parts()
        if self.behaviour:
            parts |= {"behaviour": self.behaviour.actor, "behaviour_opt": self.behaviour.optimiser}
        if self.second_fit:
            parts |= {f"second_{name}": part for name, part in self.second_fit.models().items()}
        return parts
