"""A stored run."""

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from pathlib import Path
from types import SimpleNamespace
from typing import Any, NamedTuple, Self

from pydantic import Field

from .. import envs
from ..config import Layer, layer_of_call, rebuild_config
from ..data.episode_file import Origin
from ..data.episode_writer import EpisodeWriter
from ..envs.absent import NO_ENV, NOTHING_TO_PLAY
from ..envs.pettingzoo.keys import supplying
from ..experiment.caller import Caller, borrowed_process
from ..experiment.folders import task_name
from ..experiment.records import read_record
from ..experiment.sacred_run import resume_run
from ..experiment.stored_run import open_run, read_run, require_run_folder
from ..run import Training
from ..trained import untrained_controller, untrained_training
from ..utils.errors import UsageError
from ..utils.files import read_json
from ..utils.settings import Settings
from .imagined_env import ImaginedEnv
from .team import Team


class Curve(NamedTuple):
    steps: list[int]
    values: list[float]


class Playing(Settings):
    episodes: int = Field(1, gt=0)
    seed: int = Field(ge=0, lt=2**31)


def load(folder: str | os.PathLike[str], env: Callable[..., Any] | None = None) -> "Run":
    """Open the run in `folder`. No environment is started, and none of the run's code imported.

    `env` stands in for a PettingZoo task that the run cannot name, such as a lambda. Only
    `evaluate`, `record` and `resume` need it.
    """
    return Run(Path(folder).expanduser(), env)


class Run:
    """A view of a run's folder: what it gives is read from there each time."""

    def __init__(self, folder: Path, env: Callable[..., Any] | None = None) -> None:
        require_run_folder(folder)
        self.folder, self._make_task = folder.resolve(), env
        if (kind := read_record(self.folder).config["env"]) != "pettingzoo" and env is not None:
            mistake = f"`env` stands in for a PettingZoo task, and this run's is {kind}."
            raise UsageError(NOTHING_TO_PLAY if kind == NO_ENV else mistake)

    def __repr__(self) -> str:
        return f"<Run of {self.config['name']} on {task_name(self.config)}, in {self.folder}>"

    @property
    def config(self) -> dict[str, Any]:
        return read_json(self.folder / "config.json")

    @property
    def metrics(self) -> dict[str, Curve]:
        """Everything that was logged, as `(steps, values)`."""
        record = read_record(self.folder)
        curves = {name: record.curve(name) for name in record.metrics}
        return {name: Curve(list(map(int, c.steps)), c.values) for name, c in curves.items()}

    def evaluate(self, episodes: int = 100, seed: int | None = None) -> dict[str, float]:
        """Test the newest team as the run's own tests do. Nothing is stored."""
        with self._testing(episodes, seed) as training:
            training.test(observed=False)
        return _test_results(training)

    def record(
        self,
        path: str | os.PathLike[str],
        episodes: int = 100,
        seed: int | None = None,
        greedy: bool = True,
    ) -> dict[str, float]:
        """Play the newest team, and write a new episode file. Returns what `evaluate` does."""
        choosing = _choosing(self.config, greedy)
        with EpisodeWriter(path) as writer, self._testing(episodes, seed, **choosing) as training:
            args, task = training.args, training.task
            is_scaled = envs.scales_its_rewards(args.env, args.env_args)
            origin = Origin(task_name(training.config), task, is_scaled)
            for batch in training.test_batches():
                writer.add_batch(batch, origin)
        return _test_results(training)

    def resume(self, **overrides: Any) -> Self:
        """Go on from the newest checkpoint. A complete run needs a larger budget."""
        with self._task_supplied():
            resume(self.folder, layer_of_call(overrides), Caller())
        return self

    def team(self, greedy: bool = True, seed: int | None = None) -> Team:
        """The newest policy, on the CPU. Unless `greedy`, it samples with a stream from `seed`."""
        stored = read_run(self.folder)
        choosing = _choosing(stored.config, greedy) | {"seed": self._playing(seed).seed}
        with borrowed_process(), self._task_supplied():
            mac, task, args = untrained_controller(stored, **choosing)
            stored.load_newest(mac, args.units)
        return Team(mac, args.units, task, greedy)

    def imagined_env(self) -> ImaginedEnv:
        """The learnt world model, as a PettingZoo environment."""
        with borrowed_process(), self._task_supplied():
            return ImaginedEnv(read_run(self.folder))

    @contextmanager
    def _testing(self, episodes: int, seed: int | None, **changes: Any) -> Iterator[Training]:
        stored, wanted = read_run(self.folder), self._playing(seed, episodes=episodes)
        changes |= {"test_nepisode": wanted.episodes, "seed": wanted.seed}
        if seed is not None:
            changes["env_args"] = stored.config["env_args"] | {"seed": None}
        with (
            borrowed_process(),
            self._task_supplied(),
            closing(untrained_training(stored, **changes)) as training,
        ):
            stored.load_newest(training.mac, training.units)
            for notice in training.notices:
                training.logger.console_logger.info(notice)
            yield training

    def _playing(self, seed: int | None, **others: Any) -> Playing:
        seed = self.config["seed"] if seed is None else seed
        return Playing.from_args(SimpleNamespace(seed=seed, **others))

    def _task_supplied(self) -> AbstractContextManager[object]:
        if self._make_task is None:
            return nullcontext()
        return supplying(self._make_task, self.config["env_args"]["key"])


def _choosing(config: dict[str, Any], greedy: bool) -> dict[str, Any]:
    """The settings under which a test takes the best action, or else samples."""
    epsilon = 0 if greedy else config.get("epsilon_finish")
    choosing = {"test_greedy": greedy, "evaluation_epsilon": epsilon}
    if config.get("action_selector") == "soft_policies":  # which would sample in any case
        choosing["action_selector"] = "multinomial"
    return choosing


def _test_results(training: Training) -> dict[str, float]:
    logged = training.logger.stats.items()
    return {name.removeprefix("test_"): points[-1][1] for name, points in logged}


@borrowed_process()
def resume(folder: Path, typed: Layer, caller: Caller, mongo_db: str | None = None) -> None:
    with open_run(folder) as stored:
        config, notices = rebuild_config(stored.config, stored.folder / "config.json", typed)
        if stored.is_finished(config):
            budget = "offline_rounds" if config["data"] and not config["t_max"] else "t_max"
            command = caller.extend_command(f"{budget}={2 * config[budget]}")
            print(f"The run is complete. To extend it, {command}")
        else:
            resume_run(stored, config, notices, Training, caller, mongo_db)
