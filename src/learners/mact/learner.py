"""Algorithm 1: store real episodes, then train tokenizer, world model and policy in rounds."""

from collections import defaultdict
from copy import deepcopy
from time import perf_counter
from types import SimpleNamespace
from typing import Any, Literal

import torch
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationInfo,
    field_validator,
)
from torch import Tensor

from ...components.entity_layout import EntityLayout
from ...components.episode_buffer import EpisodeBatch
from ...controllers.mact_controller import MACTController
from ...modules.critics.team_critic import TeamCritic
from ...modules.layers import follow
from ...modules.world_models import TokenWorldModel
from ...utils.allocator import keep_freed_memory
from ...utils.logging import Logger, require_finite_stats
from ...utils.precision import autocast, flushed_denormals
from ...utils.randomness import make_generator, seeded_initialisation
from ...utils.settings import FLOAT_BYTES, MemoryNeeds, TaskSize
from ...utils.state import Stateful, collect_states, load_files, restore_states, save_files
from ..optimiser import Optimiser
from .duration import least_hours
from .imagination import imagine
from .muon import Muon
from .open_loop import open_loop_errors
from .policy_update import PPO, PPOSettings
from .replay import SequenceReplay


def default_interval(layout: EntityLayout) -> int:
    """It grows as a round's cost does, so that large teams take no longer per step."""
    return max(200, 100 + layout.n_agents * layout.obs_size // 4)


class MACTSettings(PPOSettings):
    t_max: int
    precision: Literal["auto", "float32", "bfloat16"]
    replay_capacity: int = Field(ge=2)
    replay_recency: float = Field(ge=1)
    warmup_steps: NonNegativeInt
    train_interval: PositiveInt | None
    tokenizer_updates: PositiveInt
    tokenizer_batch_size: PositiveInt
    tokenizer_lr: PositiveFloat
    tokenizer_grad_clip: PositiveFloat
    world_model_updates: PositiveInt
    world_model_batch_size: PositiveInt
    world_model_lr: PositiveFloat
    world_model_muon_lr: PositiveFloat | None
    world_model_grad_clip: PositiveFloat
    weight_decay: NonNegativeFloat
    world_model_averaging: float = Field(ge=0, lt=1)
    policy_updates: PositiveInt
    n_rollouts: PositiveInt
    horizon: PositiveInt
    learner_log_interval: NonNegativeInt
    common_reward: Literal[True]
    batch_size_run: PositiveInt
    buffer_size: int
    batch_size: int
    updates_per_iteration: Literal[1] = 1  # a stock EPyMARL has no such key, and calls train once

    def memory_needs(self, task: TaskSize) -> MemoryNeeds:
        return super().memory_needs(task) | {
            ("replay_capacity",): task.obs_bytes,
            ("tokenizer_batch_size",): task.obs_shape * FLOAT_BYTES,
            ("world_model_batch_size", "horizon"): task.obs_bytes,
        }

    @field_validator("buffer_size", "batch_size")
    @classmethod
    def _each_episode_arrives_once(cls, size: int, info: ValidationInfo) -> int:
        if size != info.data.get("batch_size_run", size):
            raise ValueError(
                "MACT needs it equal to batch_size_run, so that it sees each episode once. "
                "Its own sizes are replay_capacity and world_model_batch_size"
            )
        return size


class MACTLearner:
    """It needs only what a stock EPyMARL hands over, and never reads the global state."""

    settings_type = MACTSettings

    def __init__(
        self, mac: MACTController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        self.settings = settings = MACTSettings.from_args(args)
        self.mac, self.logger = mac, logger
        keep_freed_memory()
        self.autocast = autocast(args.device, settings.precision)
        self.replay = SequenceReplay(
            settings.replay_capacity, settings.replay_recency, mac.layout, args.device
        )
        with seeded_initialisation(args.seed, "world model and critic"):
            self.world_model = mac.world_model or mac.build_world_model(args)
            critic = TeamCritic(mac.layout, settings, settings.use_ce_for_value).to(args.device)
        # Gradients go to a twin, and the model that imagines is that twin's moving average.
        self.fitted_model = self.world_model
        if settings.world_model_averaging:
            self.fitted_model = deepcopy(self.world_model, {id(mac.tokenizer): mac.tokenizer})
        self.ppo = PPO(mac.agent, critic, settings)
        self.tokenizer_optimiser = Optimiser.adam(
            mac.tokenizer.parameters(), settings.tokenizer_lr, settings.tokenizer_grad_clip
        )
        self.world_model_optimiser = Muon(
            self.fitted_model,
            settings.world_model_lr,
            settings.world_model_muon_lr,
            settings.world_model_grad_clip,
            settings.weight_decay,
        )
        purposes = ("replay", "codebook", "augmentation", "imagination", "minibatches", "tests")
        self.generators = {name: make_generator(args.seed, name, args.device) for name in purposes}
        self.train_interval = settings.train_interval or default_interval(mac.layout)
        self.next_round_at = settings.warmup_steps
        self.next_log_at = 0
        self._tested_at = -1

    def train(self, batch: EpisodeBatch, t_env: int, episode_num: int) -> None:
        """Store new episodes, then run one round for every `train_interval` steps they bring."""
        if not self.replay.steps_seen:
            self._warn_of_the_cost()
        self.replay.add(batch)
        while self.replay.steps_seen >= self.next_round_at:
            self.next_round_at += self.train_interval
            stats = self._train_round(t_env)
            if t_env >= self.next_log_at:
                self.next_log_at = t_env + self.settings.learner_log_interval
                for name, value in stats.items():
                    self.logger.log_stat(name, value, t_env)

    def _warn_of_the_cost(self) -> None:
        if self.replay.device == "cpu" and isinstance(self.world_model, TokenWorldModel):
            hours = least_hours(self.world_model, self.settings, self.train_interval, self.autocast)
            self.logger.console_logger.info(
                f"Estimated duration on this CPU: more than {hours:,.1f} hours, which the "
                "transformer's arithmetic alone will take."
            )

    @flushed_denormals()
    def _train_round(self, t_env: int) -> dict[str, float]:
        stats: dict[str, float] = {}
        for phase, update, count in (
            ("tokenizer", self.update_tokenizer, self.settings.tokenizer_updates),
            ("world_model", self.update_world_model, self.settings.world_model_updates),
            ("policy", self.update_policy, self.settings.policy_updates),
        ):
            started = perf_counter()
            series = defaultdict(list)
            for _ in range(count):
                for name, value in update().items():
                    series[name].append(value.detach())
            # Reading the figures waits for a GPU, which is also what makes the timing true.
            stats |= {name: torch.stack(values).mean().item() for name, values in series.items()}
            stats[f"{phase}_seconds"] = perf_counter() - started
            require_finite_stats(stats, t_env)
        return stats

    def update_tokenizer(self) -> dict[str, Tensor]:
        count = self.settings.tokenizer_batch_size
        obs = self.replay.sample_observations(count, self.generators["replay"])
        losses = self.mac.tokenizer.losses(obs, self.generators["codebook"])
        self.tokenizer_optimiser.step(losses.total)
        return losses.stats

    def update_world_model(self) -> dict[str, Tensor]:
        segments = self.replay.sample(
            self.settings.world_model_batch_size,
            self.world_model.context_steps,
            self.world_model.segment_length,
            self.generators["replay"],
        )
        with self.autocast:
            losses = self.fitted_model.losses(segments, self.generators["augmentation"])
        self.world_model_optimiser.step(losses.total)
        if decay := self.settings.world_model_averaging:
            follow(self.world_model, self.fitted_model, decay)
        return losses.stats

    def update_policy(self) -> dict[str, Tensor]:
        settings = self.settings
        n_past = max(self.world_model.context_steps, settings.stacked_observations - 1)
        past = self.replay.sample(settings.n_rollouts, n_past, n_past, self.generators["replay"])
        rollouts = imagine(
            self.world_model,
            self.mac.tokenizer,
            self.mac.agent,
            past,
            settings.horizon,
            self.generators["imagination"],
            self.autocast,
        )
        stats = self.ppo.update(rollouts, self.generators["minibatches"])
        self.mac.update_test_agent()
        return stats

    @flushed_denormals()
    def observe_test(self, batch: EpisodeBatch, t_env: int) -> None:
        """Score the world model on the first batch of each test, which it has never seen."""
        if t_env == self._tested_at:
            return
        self._tested_at, settings, started = t_env, self.settings, perf_counter()
        model, sizes = (
            (self.world_model, self.mac.tokenizer),
            (settings.n_rollouts, settings.horizon),
        )
        with self.autocast:
            errors = open_loop_errors(*model, batch, *sizes, self.generators["tests"])
        for name, value in (errors | {"open_loop_seconds": perf_counter() - started}).items():
            self.logger.log_stat(f"test_{name}", value, t_env)

    def cuda(self) -> None:
        """Nothing to move: every part was built on `args.device`."""

    def save_models(self, path: str) -> None:
        self.mac.save_models(path)
        save_files(self._models(), path)

    def load_models(self, path: str) -> None:
        self.mac.load_models(path)
        load_files(self._models(), path)

    def state_dict(self) -> dict[str, Any]:
        schedule = (self.next_round_at, self.next_log_at)
        return {**collect_states(self._parts()), "schedule": schedule}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore_states(self._parts(), state)
        self.next_round_at, self.next_log_at = state["schedule"]

    def _models(self) -> dict[str, Stateful]:
        twin = {"fitted_model": self.fitted_model} if self.settings.world_model_averaging else {}
        return {
            "world_model": self.world_model,
            **twin,
            "critic": self.ppo.critic,
            "tokenizer_opt": self.tokenizer_optimiser,
            "world_model_opt": self.world_model_optimiser,
            "agent_opt": self.ppo.actor_optimiser,
            "critic_opt": self.ppo.critic_optimiser,
        }

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        return {
            "mac": self.mac,
            "sequence_replay": self.replay,
            **self._models(),
            **self.generators,
        }
