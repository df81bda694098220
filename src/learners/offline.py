"""Handing logged episodes to a learner, and its rounds on them before any real step."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np

from .. import envs
from ..components.episode_buffer import EpisodeBatch, ReplayBuffer
from ..components.task import Task
from ..data.calibration import Calibration
from ..data.episodes import Episode, count_steps
from ..data.logs import Logs
from ..modules.units import Units
from ..utils.errors import UsageError
from ..utils.logging import HELD_OUT, Logger
from .model_free import ModelFreeLearner

MOST_HELD_OUT = 200  # episodes
CALIBRATION_STEPS = 10_000
UPDATES_A_ROUND = 50  # of a learner that has no rounds of its own
BATCH_NUMBERS = 2_000_000  # of the observations that go to the learner at once, padding included


class Offline:
    """A world-model learner keeps the episodes itself. Any other samples them from `buffer`."""

    def __init__(
        self, args: SimpleNamespace, logger: Logger, learner: Any, buffer: ReplayBuffer
    ) -> None:
        self.args, self.logger, self.learner, self.buffer = args, logger, learner, buffer
        self.units: Units = args.units
        self.has_model = hasattr(learner, "store_logged")
        self.reads_state = not self.has_model and getattr(args, "mixer", "") not in (None, "vdn")
        empty = buffer.empty
        self.held_out = ReplayBuffer(empty.scheme, empty.groups, MOST_HELD_OUT, 0, empty.preprocess)
        self.rounds_done = 0

    @property
    def updates_done(self) -> int:
        return 0 if self.has_model else self.rounds_done * UPDATES_A_ROUND

    def take_in(self, logs: Logs, task: Task) -> list[str]:
        """Returns notices."""
        args = self.args
        if logs.digest() != args.data_digest:
            raise UsageError(f"{logs.path} has changed since this run was set up.")
        logs.require_fit(
            task,
            state=self.reads_state,
            own_rewards=not args.common_reward,
            endings=args.env in envs.BATTLES,
        )
        held_out, learnt = self._split(logs.lengths)
        wanted = {*held_out, *learnt}
        episodes = {
            number: self._as_the_run_sees(episode)
            for number, episode in enumerate(logs.episodes())
            if number in wanted
        }
        for batch in self._batches(episodes, held_out):
            self.held_out.insert_episode_batch(batch)
        n_steps = min(CALIBRATION_STEPS, int(logs.lengths[learnt].sum()))
        calibration = Calibration(self.units, n_steps, self.buffer.empty)
        for batch in self._batches(episodes, learnt):
            batch.to(args.device)
            for standard in calibration.release(batch):
                if self.has_model:
                    self.learner.store_logged(standard)
            if not self.has_model:
                self.buffer.insert_episode_batch(batch)
        return self._describe(logs, len(held_out), len(learnt))

    def run_round(self, t_env: int) -> None:
        with self.logger.by_round(self.rounds_done + 1):
            if self.has_model:
                for name, value in self.learner.train_offline(t_env).items():
                    self.logger.log_stat(name, value, t_env)
            else:
                self._update_from_buffer(t_env)
        self.rounds_done += 1

    def score_held_out(self) -> None:
        if self.held_out.episodes_in_buffer:
            batch = self.held_out[:]
            batch.to(self.args.device)
            for name, value in self.learner.held_out_errors(batch).items():
                self.logger.log_stat(f"{HELD_OUT}{name}", value, self.rounds_done)

    def _update_from_buffer(self, t_env: int) -> None:
        for update in range(UPDATES_A_ROUND):
            sample = self.buffer.sample(self.args.batch_size)
            sample.to(self.args.device)
            self.learner.train(self.units.standard_batch(sample), t_env, self.updates_done + update)
        if isinstance(self.learner, ModelFreeLearner):  # it logs by real steps, and there are none
            self.learner.next_log_at = 0

    def _split(self, lengths: np.ndarray) -> tuple[list[int], list[int]]:
        """The numbers of the episodes to hold out, and of as many others as there is room for.

        They are shuffled alike whatever the seed, so that all runs are scored on the same ones.
        """
        order = np.random.default_rng(0).permutation(len(lengths))
        if not self.has_model:
            return [], order[: self.args.buffer_size].tolist()
        share = self.args.held_out_share
        n_held_out = min(max(round(share * len(order)), share > 0), MOST_HELD_OUT, len(order) - 1)
        rest = order[n_held_out:]
        n_fitting = np.sum(np.cumsum(lengths[rest] + 1) <= self.learner.replay.capacity)
        return order[:n_held_out].tolist(), rest[: max(n_fitting, 1)].tolist()

    def _as_the_run_sees(self, episode: Episode) -> Episode:
        """A state that is never read need not be the task's, so it is left at zero."""
        state = episode.pop("state", episode["obs"])
        if self.args.common_reward:
            scalarise = np.sum if self.args.reward_scalarisation == "sum" else np.mean
            episode["reward"] = scalarise(episode["reward"], 1)
        return episode | ({"state": state} if self.reads_state else {})

    def _batches(self, episodes: dict[int, Episode], numbers: list[int]) -> Iterator[EpisodeBatch]:
        """Each episode is freed as it goes."""
        group: list[Episode] = []
        largest = 0
        for episode in map(episodes.pop, numbers):
            largest = max(largest, episode["obs"].size)
            if group and (len(group) + 1) * largest > BATCH_NUMBERS:
                yield self._padded(group)
                group, largest = [], episode["obs"].size
            group.append(episode)
        if group:
            yield self._padded(group)

    def _padded(self, episodes: list[Episode]) -> EpisodeBatch:
        empty, n_slots = self.buffer.empty, max(map(count_steps, episodes)) + 1
        batch = EpisodeBatch(
            empty.scheme, empty.groups, len(episodes), n_slots, preprocess=empty.preprocess
        )
        for row, episode in enumerate(episodes):
            fields = {k: v.reshape(len(v), *batch[k].shape[2:]) for k, v in episode.items()}
            batch.update(fields, row, slice(count_steps(episode) + 1))
        return batch

    def _describe(self, logs: Logs, n_held_out: int, n_learnt: int) -> list[str]:
        n_episodes = len(logs.lengths)
        notices = [
            f"Logged episodes: {n_episodes:,}, of {logs.lengths.sum():,} steps. "
            f"Timed out or unfinished: {np.sum(~logs.is_terminal):,}. "
            f"Held out: {n_held_out:,}."
        ]
        if n_left_out := n_episodes - n_held_out - n_learnt:
            key = "replay_capacity" if self.has_model else "buffer_size"
            notices.append(
                f"{key}={getattr(self.args, key)} has no room for {n_left_out:,} of them, which "
                "were left out at random."
            )
        return notices

    def state_dict(self) -> dict[str, Any]:
        return {"rounds_done": self.rounds_done, "held_out": self.held_out.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.rounds_done = state["rounds_done"]
        self.held_out.load_state_dict(state["held_out"])
