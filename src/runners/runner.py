"""Plays whole episodes with a controller and returns them as a batch."""

from collections.abc import Sequence
from functools import partial
from types import SimpleNamespace
from typing import Any

import torch

from .. import envs
from ..components.episode_buffer import EpisodeBatch, Preprocess, Scheme
from ..envs.groups import LocalEnvs, Outcome, View, WorkerEnvs, advance, begin, call
from ..envs.multiagentenv import EpisodeLostError
from ..utils.logging import Logger
from ..utils.randomness import derive_seed
from .episode_stats import EpisodeStats

MAX_ATTEMPTS = 5  # at one batch, when the game keeps restarting under it


class EpisodeRunner:
    """Trains on environments in this process.

    Tests have environments of their own, `test_batch_size` of them, so they never disturb training.
    """

    def __init__(self, args: SimpleNamespace, logger: Logger) -> None:
        self.args, self.logger = args, logger
        self.batch_size = args.batch_size_run
        self.test_batch_size = min(args.test_batch_size, args.test_nepisode)

        def factories(seeds: list[int]) -> list[partial[Any]]:
            rewards = {key: getattr(args, key) for key in ("common_reward", "reward_scalarisation")}
            build = envs.REGISTRY[args.env]
            return [partial(build, **{**args.env_args, "seed": seed}, **rewards) for seed in seeds]

        test_seeds = [derive_seed(args.seed, f"test env {i}") for i in range(self.test_batch_size)]
        self.test_envs = LocalEnvs(factories(test_seeds))
        group = WorkerEnvs if self._wants_workers(self.test_envs.envs[0]) else LocalEnvs
        self.envs = group(factories([args.seed + i for i in range(self.batch_size)]))
        self.episode_limit = self.get_env_info()["episode_limit"]
        self.train_stats = EpisodeStats("", args.common_reward)
        self.test_stats = EpisodeStats("test_", args.common_reward)
        self.t_env = 0
        self.log_train_stats_t = -args.runner_log_interval

    def _wants_workers(self, env: Any) -> bool:
        return False

    def setup(
        self, scheme: Scheme, groups: dict[str, int], preprocess: Preprocess, mac: Any
    ) -> None:
        self.new_batch = partial(
            EpisodeBatch, scheme, groups, preprocess=preprocess, device=self.args.device
        )
        self.mac = mac

    def get_env_info(self) -> dict[str, Any]:
        return self.test_envs.envs[0].get_env_info()

    def reset(self, test_mode: bool = False) -> None:
        """Start a new batch of episodes. A test's last batch holds only those it still needs."""
        group = self.test_envs if test_mode else self.envs
        still_needed = self.args.test_nepisode - len(self.test_stats)
        size = min(self.test_batch_size, still_needed) if test_mode else self.batch_size
        self.batch = self.new_batch(size, self.episode_limit + 1)
        self._record_views(group.map(begin, dict.fromkeys(range(size), ())), slice(None), t=0)
        self.mac.init_hidden(batch_size=size)

    def run(self, test_mode: bool = False) -> EpisodeBatch:
        for attempts_left in reversed(range(MAX_ATTEMPTS)):
            try:
                last_infos = self._play(test_mode)
                break
            except EpisodeLostError:
                if not attempts_left:
                    raise
                self.logger.console_logger.warning("The game restarted. Playing that batch again.")

        lengths = (self.batch["filled"].sum((1, 2)) - 1).tolist()
        stats = self.test_stats if test_mode else self.train_stats
        for episode, returns in enumerate(self.batch["reward"].double().sum(1).tolist()):
            stats.add(returns, lengths[episode], last_infos[episode])
        if test_mode:
            if len(stats) == self.args.test_nepisode:
                stats.flush(self.logger, self.t_env)
            return self.batch

        self.t_env += sum(lengths)
        if self.t_env - self.log_train_stats_t >= self.args.runner_log_interval:
            self.log_train_stats_t = self.t_env
            stats.flush(self.logger, self.t_env)
            if hasattr(self.mac.action_selector, "epsilon"):
                self.logger.log_stat("epsilon", self.mac.action_selector.epsilon, self.t_env)
        return self.batch

    @torch.no_grad()
    def _play(self, test_mode: bool) -> dict[int, dict[str, Any]]:
        """Fill a new batch, and return each episode's last info."""
        self.reset(test_mode)
        group, render = self.test_envs if test_mode else self.envs, test_mode and self.args.render
        last_infos: dict[int, dict[str, Any]] = {}
        acting = list(range(self.batch.batch_size))
        for t in range(self.episode_limit + 1):
            # An episode that has just ended still gets an action, which is never carried out.
            rows = self._rows(acting)
            actions = self.mac.select_actions(self.batch, t, self.t_env, rows, test_mode)
            self.batch.update({"actions": actions}, rows, t, mark_filled=False)
            orders = {
                episode: (joint_action, render)
                for episode, joint_action in zip(acting, actions.cpu().numpy(), strict=True)
                if episode not in last_infos
            }
            if not orders:
                return last_infos
            if t == self.episode_limit:
                break

            acting, outcomes = list(orders), group.map(advance, orders)
            rows = self._rows(acting)
            results = {
                "reward": [outcome.reward for outcome in outcomes],
                "terminated": [self._is_terminal(outcome) for outcome in outcomes],
            }
            self.batch.update(results, rows, t, mark_filled=False)
            self._record_views([outcome.view for outcome in outcomes], rows, t + 1)
            last_infos |= {e: o.info for e, o in zip(acting, outcomes, strict=True) if o.ended}
        raise RuntimeError(f"The environment went on past its episode_limit, {self.episode_limit}.")

    def _is_terminal(self, outcome: Outcome) -> bool:
        """Whether learners are to take it that nothing follows."""
        goes_on = outcome.timed_out and self.args.bootstrap_time_outs
        return outcome.ended and not (goes_on or outcome.info.get("episode_limit"))

    def _rows(self, episodes: list[int]) -> list[int] | slice:
        """A slice where one will do, since it indexes tensors several times faster."""
        return slice(None) if len(episodes) == self.batch.batch_size else episodes

    def _record_views(self, views: Sequence[View], rows: list[int] | slice, t: int) -> None:
        self.batch.update(dict(zip(View._fields, zip(*views, strict=True), strict=True)), rows, t)

    def save_replay(self) -> None:
        self.test_envs.envs[0].save_replay()

    def close_env(self) -> None:
        self.envs.close()
        self.test_envs.close()

    def state_dict(self) -> dict[str, Any]:
        """Between batches, and not in the middle of a test."""
        everyone = dict.fromkeys(range(self.batch_size), ("state_dict",))
        return {
            "envs": self.envs.map(call, everyone),
            "test_envs": [env.state_dict() for env in self.test_envs.envs],
            "train_stats": self.train_stats.state_dict(),
            "clocks": (self.t_env, self.log_train_stats_t),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for group, states in ((self.envs, state["envs"]), (self.test_envs, state["test_envs"])):
            group.map(call, {i: ("load_state_dict", saved) for i, saved in enumerate(states)})
        self.train_stats.load_state_dict(state["train_stats"])
        self.t_env, self.log_train_stats_t = state["clocks"]


class ParallelRunner(EpisodeRunner):
    """Trains on `batch_size_run` environments, each in a worker unless a pipe costs more."""

    def _wants_workers(self, env: Any) -> bool:
        return not getattr(env, "cheap_to_step", False)
