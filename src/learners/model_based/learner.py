"""What every world-model learner does: store real episodes, train in rounds, score forecasts."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property
from time import perf_counter
from types import SimpleNamespace
from typing import Any

import torch

from ...components.episode_buffer import EpisodeBatch
from ...data.sequence_replay import SequenceReplay
from ...utils.cuda_graphs import Batch, CudaGraphs, Stats, can_be_captured
from ...utils.logging import Logger
from ...utils.randomness import make_generator
from ...utils.state import Stateful
from ..persistent import PersistentLearner
from .forecasts import Forecaster, open_loop_errors
from .rounds import Phase, Rounds, run_round
from .settings import ModelBasedSettings

HELD_OUT_BATCHES = 8  # of `n_rollouts` forecasts


class ModelBasedLearner(PersistentLearner):
    """It needs only what a stock EPyMARL hands over, and never reads the global state.

    A subclass sets `replay`, `rounds` and `imagination` in its constructor.
    """

    settings_type: type[ModelBasedSettings]
    random_streams: tuple[str, ...] = ("replay", "imagination", "tests")
    replay: SequenceReplay
    rounds: Rounds
    imagination: Forecaster
    from_data_alone = False  # true during an offline round: no real step will correct the model

    def __init__(
        self, mac: Any, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        self._seed, self._tested_at = args.seed, -1

    @abstractmethod
    def phases(self) -> list[Phase]:
        """Of one round."""

    @cached_property
    def graphs(self) -> CudaGraphs | None:
        parts = [self, self.mac, *self.mac.networks().values(), *self._models().values()]
        is_possible = self.replay.device == "cuda" and can_be_captured(parts)
        return CudaGraphs(self.generators.values()) if is_possible else None

    def learn_from(self, batch: Batch, name: str, update: Callable[[Batch], Stats]) -> Stats:
        """`update(batch)`, which must keep the rules of `CudaGraphs`."""
        return update(batch) if self.graphs is None else self.graphs.run(name, update, batch)

    def train(self, batch: EpisodeBatch, t_env: int, episode_num: int) -> None:
        """Store new episodes, then run one round for every `train_interval` steps they bring."""
        self.replay.add(batch)
        self.rounds.catch_up(self.phases(), self.replay.steps_seen, t_env)

    def store_logged(self, batch: EpisodeBatch) -> None:
        """Store episodes from `data`, and learn nothing yet."""
        self.replay.add_logged(batch)
        self.rounds.pass_over(self.replay.steps_seen)

    def train_offline(self, t_env: int) -> dict[str, float]:
        """One round on the logged steps. None of them is newer than another."""
        recency, self.replay.recency, self.from_data_alone = self.replay.recency, 1, True
        stats = run_round(self.phases(), t_env)
        self.replay.recency, self.from_data_alone = recency, False
        return stats

    def held_out_errors(self, batch: EpisodeBatch) -> dict[str, float]:
        """Every call forecasts from the same steps, so that two differ only by what was learnt."""
        generator = make_generator(self._seed, "held out", self.replay.device)
        count, layout = self.settings.n_rollouts, self.mac.layout
        return open_loop_errors(self.imagination, layout, batch, count, generator, HELD_OUT_BATCHES)

    def observe_test(self, batch: EpisodeBatch, t_env: int) -> None:
        """Score the world model on the first batch of each test, which it has never seen."""
        if t_env == self._tested_at:
            return
        self._tested_at, started = t_env, perf_counter()
        count, generator = self.settings.n_rollouts, self.generators["tests"]
        errors = open_loop_errors(self.imagination, self.mac.layout, batch, count, generator)
        for name, value in (errors | {"open_loop_seconds": perf_counter() - started}).items():
            self.logger.log_stat(f"test_{name}", value, t_env)

    def state_dict(self) -> dict[str, Any]:
        schedule = (self.rounds.next_at, self.rounds.next_log_at)
        return super().state_dict() | {"schedule": schedule}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        self.rounds.next_at, self.rounds.next_log_at = state["schedule"]
        self._forget_graphs()

    def load_models(self, path: str) -> None:
        super().load_models(path)
        self._forget_graphs()

    def _forget_graphs(self) -> None:
        """They would go on updating the moments that the optimisers have just replaced."""
        vars(self).pop("graphs", None)

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        return super()._parts() | {"sequence_replay": self.replay}
