"""A run that a benchmark drives itself, part by part, with no Sacred log."""

import logging
from collections.abc import Callable
from types import SimpleNamespace

from mact.config import build_config
from mact.run import Training
from mact.utils.logging import Logger


def start_training(alg: str, *words: str, env: str = "sc2sim", device: str = "cpu") -> Training:
    config = build_config(alg, env, ["seed=1", f"use_cuda={device == 'cuda'}", *words]).config
    return Training(SimpleNamespace(**config, device=device), Logger(logging.getLogger()))


def fill_replay(training: Training, n_steps: int, clock: Callable[[], float]) -> float:
    """Play until the run has taken `n_steps`, and return what a step cost by `clock`."""
    replay, runner = training.learner.replay, training.runner
    replay.add(runner.run())  # the simulator is compiled on first use
    first_steps, began = runner.t_env, clock()
    while runner.t_env < n_steps:
        replay.add(runner.run())
    return (clock() - began) / (runner.t_env - first_steps)
