"""Starting a run."""

import os
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from ..config import Layer, config_from_files, layer_of_call
from ..envs.absent import NO_ENV
from ..envs.pettingzoo.keys import supplying
from ..experiment.caller import Caller, borrowed_process
from ..experiment.sacred_run import start_run
from ..run import Training
from .run import Run

Name = str | os.PathLike[str]


def train(config: Name, env: Name | Callable[..., Any] | None = None, **overrides: Any) -> Run:
    """Train a team, as the command line does.

    Args:
        config: An algorithm's name, such as "mact" or "qmix_tuned", or the path of a YAML file.
        env: Likewise an environment's, or a callable that returns a PettingZoo environment.
            A run that has `data` needs none.
        overrides: Config keys, such as `t_max=10_000` or `env_args={"map_name": "8m"}`.
    """
    with ExitStack() as stack:
        make_task, task = None, {}
        if env is None:
            env = NO_ENV
        elif not isinstance(env, str | os.PathLike):
            make_task, env = env, "pettingzoo"
            task = {"env_args.key": stack.enter_context(supplying(make_task))}
        typed = layer_of_call(overrides | task)
        folder = start(os.fspath(config), os.fspath(env), typed, {}, Caller())
    assert folder  # only Sacred's options can leave a run without one
    return Run(folder, make_task)


@borrowed_process()
def start(alg: str, env: str, typed: Layer, options: dict[str, Any], caller: Caller) -> Path | None:
    """`options` are Sacred's. Returns the run's folder."""
    config, notices = config_from_files(alg, env, typed, bool(options.get("--force")))
    return start_run(config, options, notices, Training, caller)
