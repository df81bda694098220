"""The loop: collect, train, test, save."""

from collections.abc import Iterator
from copy import deepcopy
from math import ceil
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from . import controllers, learners, runners
from .components.episode_buffer import EpisodeBatch, ReplayBuffer
from .components.task import Task, build_scheme
from .controllers.standard_units import acting_in_task_units, build_units
from .data.calibration import Calibration
from .data.logs import Logs
from .envs.absent import NO_ENV
from .experiment.checkpointer import Checkpointer
from .experiment.checkpoints import find_checkpoint, load_checkpoint, save_checkpoint
from .experiment.progress import Progress
from .experiment.stored_run import describe_task
from .learners.offline import Offline
from .utils.errors import EnvsKeepFailingError, UsageError
from .utils.logging import OFFLINE, Logger
from .utils.randomness import GlobalStreams, derive_seed
from .utils.state import collect_states, require_finite, restore_states


class Training:
    """A runner, a buffer, a controller and a learner, built in EPyMARL's order."""

    def __init__(self, args: SimpleNamespace, logger: Logger, task: Task | None = None) -> None:
        """A run that has been trained before gives the `task` that its networks were built for.

        Its `data` is then left unread, since its state holds the episodes.
        """
        self.args, self.logger, self._is_open = args, logger, True
        self.config = deepcopy(vars(args))  # before components add to it
        self.has_env = args.env != NO_ENV
        is_new = task is None and not (args.evaluate or args.save_replay)
        logs = Logs(args.data) if args.data and is_new else None
        self.runner = runners.REGISTRY[args.runner](args=args, logger=logger)
        env_info = self.runner.get_env_info()
        if logs and not self.has_env and logs.origin.task:
            task = logs.origin.task._replace(info=env_info)
        self.task = task = task or describe_task(args.env, args.env_args, env_info)
        task.require_same_sizes(env_info)
        vars(args).update(task.args)
        self.units = args.units = build_units(task, args)

        scheme, groups = build_scheme(env_info, args.common_reward), task.groups
        preprocess = task.preprocess
        self.buffer = ReplayBuffer(
            scheme,
            groups,
            args.buffer_size,
            env_info["episode_limit"] + 1,
            preprocess,
            device="cpu" if args.buffer_cpu_only else args.device,
            seed=derive_seed(args.seed, "episode buffer"),
        )
        self.mac = controllers.REGISTRY[args.mac](self.buffer.scheme, groups, args)
        acting = acting_in_task_units(self.mac, self.units)
        self.runner.setup(scheme=scheme, groups=groups, preprocess=preprocess, mac=acting)
        self.calibration = Calibration(
            self.units, getattr(args, "warmup_steps", 0), self.buffer.empty
        )
        self.learner = learners.REGISTRY[args.learner](self.mac, self.buffer.scheme, logger, args)
        if args.use_cuda:
            self.learner.cuda()

        self.notices: list[str] = []
        if args.checkpoint_path:
            folder = find_checkpoint(args.checkpoint_path, args.load_step)
            self.notices = load_checkpoint(self.learner, self.units, self.config, folder)
            self.runner.t_env = int(folder.name)
        self.offline = Offline(args, logger, self.learner, self.buffer)
        if logs:
            try:
                self.notices += self.offline.take_in(logs, task)
            except UsageError:
                self.close()  # or its workers would outlive the call
                raise
        self.streams = GlobalStreams(args.device)
        self.episode = 0
        self.done_at = {"log": self.runner.t_env}  # when each periodic job was last done

    @property
    def position(self) -> int:
        """It rises whenever anything is learnt."""
        return self.runner.t_env + self.offline.rounds_done

    @property
    def place(self) -> str:
        if self.args.data and not self.episode:
            return f"offline round {self.offline.rounds_done:,}"
        return f"step {self.runner.t_env:,}"

    def train(self, progress: Progress, checkpointer: Checkpointer) -> None:
        """Train on the data and then to `t_max`, ending with a test and a checkpoint."""
        checkpointer.save()
        try:
            if self.args.data and not self.episode:
                self._train_offline(progress, checkpointer)
            if self.args.t_max or not self.args.data:
                self._train_online(progress, checkpointer)
        except EnvsKeepFailingError:
            self.done_at.pop("test", None)  # it may have been cut short
            checkpointer.save()
            raise
        if self._due("save", 1):
            self.save()

    def _train_offline(self, progress: Progress, checkpointer: Checkpointer) -> None:
        """A round's test follows its checkpoint, so that an extended run equals a longer one."""
        args, offline = self.args, self.offline
        progress.start(offline.rounds_done, args.offline_rounds, self.logger, offline=True)
        while (done := offline.rounds_done) < args.offline_rounds:
            checkpointer.between_iterations()
            if done and done % args.offline_test_interval == 0:
                if self.has_env:
                    with self.logger.by_round(done):
                        self.test(observed=False)
                offline.score_held_out()
                progress.report_test(self.logger)
            offline.run_round(self.runner.t_env)
            progress.advance(offline.rounds_done)
        checkpointer.save()
        if self.has_env and self._due("test", 1):
            self.test()  # the last of the curve by rounds is the first of the curve by steps
            for name, points in self.logger.stats.copy().items():
                if name.startswith("test_") and name.endswith(("_mean", "_std")):
                    self.logger.log_stat(f"{OFFLINE}{name}", points[-1][1], offline.rounds_done)
        offline.score_held_out()
        progress.report_test(self.logger)

    def _train_online(self, progress: Progress, checkpointer: Checkpointer) -> None:
        progress.start(self.runner.t_env, self.args.t_max, self.logger)
        while self.runner.t_env <= self.args.t_max:
            checkpointer.between_iterations()
            self.iterate()
            progress.advance(self.runner.t_env)
            self._do_what_is_due(progress)
        checkpointer.save()  # before the closing test, so that an extended run equals a longer one
        if self._due("test", 1):
            self.test()
            progress.report_test(self.logger)
        if not (self.offline.rounds_done or self.buffer.can_sample(self.args.batch_size)):
            self.notices.append(
                "This run learnt nothing. Its first update needs "
                f"batch_size={self.args.batch_size} episodes, and it played {self.episode}."
            )

    def _do_what_is_due(self, progress: Progress) -> None:
        args = self.args
        if self._due("test", args.test_interval):
            self.test()
            progress.report_test(self.logger)
        if args.save_model and self._due("save", args.save_model_interval):
            self.save()
        if self._due("log", args.log_interval):
            self.logger.log_stat("episode", self.episode, self.runner.t_env)
            self.logger.print_recent_stats()

    def iterate(self) -> None:
        """Collect one batch of episodes and learn."""
        self.buffer.insert_episode_batch(self.runner.run(test_mode=False))
        episode = self.episode + self.offline.updates_done  # pymarl's learners time targets by it
        if self.buffer.can_sample(self.args.batch_size):
            for _ in range(self.args.updates_per_iteration):
                sample = self.buffer.sample(self.args.batch_size)
                sample.to(self.args.device)
                for ready in self.calibration.release(sample):
                    self.learner.train(ready, self.runner.t_env, episode)
        self.episode += self.args.batch_size_run

    def test(self, observed: bool = True) -> None:
        with self.streams.preserved():
            for batch in self.test_batches():
                if observed and hasattr(self.learner, "observe_test"):
                    self.learner.observe_test(batch, self.runner.t_env)

    def test_batches(self) -> Iterator[EpisodeBatch]:
        # A runner written for EPyMARL tests in batches of its training size.
        at_once = getattr(self.runner, "test_batch_size", self.runner.batch_size)
        for _ in range(ceil(self.args.test_nepisode / at_once)):
            yield self.runner.run(test_mode=True)

    def evaluate(self) -> None:
        self.test()
        if self.args.save_replay:
            self.runner.save_replay()

    @property
    def models_folder(self) -> Path:
        return Path(self.args.local_results_path, "models", self.args.unique_token)

    def save(self) -> None:
        require_finite(collect_states({"mac": self.mac, "learner": self.learner}))
        folder = save_checkpoint(
            self.learner, self.units, self.config, self.models_folder, self.runner.t_env
        )
        for tracker in self.logger.trackers:
            tracker.models_saved(folder)

    def close(self) -> None:
        if self._is_open:
            self._is_open = False
            self.runner.close_env()

    def _due(self, job: str, interval: int) -> bool:
        """Whether `job` has not been done for `interval` steps, or ever. It then counts as done."""
        if job in self.done_at and self.runner.t_env - self.done_at[job] < interval:
            return False
        self.done_at[job] = self.runner.t_env
        return True

    def state_dict(self) -> dict[str, Any]:
        """Refuses weights that have diverged, so that they never displace good ones."""
        state = collect_states(self._parts())
        require_finite(state)
        counters = (self.runner.t_env, self.episode, dict(self.done_at))
        return {**state, "counters": counters, "device": self.args.device}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore_states(self._parts(), state)
        self.runner.t_env, self.episode, self.done_at = state["counters"]
        if self.args.data:
            self._require_rounds_can_be_met()
        if not hasattr(self.learner, "state_dict"):
            self.notices.append(
                "The learner has no state_dict, so only what it saves as models came back."
            )
        if state["device"] != self.args.device:
            self.notices.append("It began on a GPU. Its random streams start afresh on this CPU.")

    def _require_rounds_can_be_met(self) -> None:
        wanted, done = self.args.offline_rounds, self.offline.rounds_done
        if wanted < done or (wanted > done and self.episode):
            since = ", and has taken real steps since" * bool(self.episode)
            raise UsageError(f"offline_rounds={wanted}: the run has already made {done:,}{since}.")

    def _parts(self) -> dict[str, Any]:
        names = ("runner", "buffer", "mac", "learner", "logger", "streams")
        converting = ("units", "calibration") if self.units.is_active else ()
        logged = ("offline",) if self.args.data else ()
        return {name: getattr(self, name) for name in names + converting + logged}
