"""Several environments driven together, in this process or in one worker process each.

It lives here and not beside the runners so that a worker starts without importing torch.
"""

import signal
import traceback
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from multiprocessing import get_context
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from .multiagentenv import MultiAgentEnv

EnvFactory = Callable[[], MultiAgentEnv]
CLOSE_TIMEOUT_SECONDS = 10


class View(NamedTuple):
    """What is seen before acting."""

    state: np.ndarray  # (state size,)
    obs: np.ndarray  # (N, O)
    avail_actions: np.ndarray  # (N, A)


class Outcome(NamedTuple):
    view: View
    reward: np.ndarray  # (1,), or (N,) without a common reward
    ended: bool
    timed_out: bool
    info: dict[str, Any]


def begin(env: MultiAgentEnv) -> View:
    env.reset()
    return _view(env)


def advance(env: MultiAgentEnv, actions: np.ndarray, render: bool) -> Outcome:
    _, reward, terminated, truncated, info = env.step(actions)
    if render:
        env.render()
    timed_out = getattr(env, "timed_out", False) if terminated else bool(truncated)
    ended = bool(terminated or truncated)
    return Outcome(_view(env), np.atleast_1d(reward), ended, timed_out, info)


def call(env: MultiAgentEnv, method: str, *arguments: Any) -> Any:
    return getattr(env, method)(*arguments)


def _view(env: MultiAgentEnv) -> View:
    return View(
        np.array(env.get_state()), np.array(env.get_obs()), np.array(env.get_avail_actions())
    )


class LocalEnvs:
    def __init__(self, factories: Sequence[EnvFactory]) -> None:
        self.envs = [build() for build in factories]

    def map(
        self, function: Callable[..., Any], arguments: Mapping[int, Sequence[Any]]
    ) -> list[Any]:
        """`function(env, *arguments[i])` for each environment i named in `arguments`."""
        return [function(self.envs[index], *values) for index, values in arguments.items()]

    def close(self) -> None:
        for env in self.envs:
            env.close()


class WorkerEnvs:
    """The same interface. A worker's exception is raised here, and its death is an error."""

    def __init__(self, factories: Sequence[EnvFactory]) -> None:
        context = get_context("spawn")  # forking a process that has threads can deadlock
        self.pipes, self.workers = [], []
        for build in factories:
            ours, theirs = context.Pipe()
            worker = context.Process(target=_serve, args=(theirs, build), daemon=True)
            worker.start()
            theirs.close()
            self.pipes.append(ours)
            self.workers.append(worker)

    def map(
        self, function: Callable[..., Any], arguments: Mapping[int, Sequence[Any]]
    ) -> list[Any]:
        try:
            for index, values in arguments.items():
                self.pipes[index].send((function, values))
            replies = [self.pipes[index].recv() for index in arguments]
        except (EOFError, ConnectionError):
            raise RuntimeError("An environment's worker process died.") from None
        # Raised only once all have answered, so that no stale reply is left in a pipe.
        for reply in replies:
            if isinstance(reply, Exception):
                raise reply
        return replies

    def close(self) -> None:
        for pipe in self.pipes:
            pipe.close()
        for worker in self.workers:
            worker.join(CLOSE_TIMEOUT_SECONDS)
            worker.kill()


def _serve(pipe: Connection, build: EnvFactory) -> None:
    """Answer until the other end of the pipe closes, which it also does if the parent dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle
    env = None
    with suppress(EOFError, ConnectionError):
        while True:
            function, arguments = pipe.recv()
            try:
                env = env or build()
                reply = function(env, *arguments)
            except Exception as error:
                error.add_note(f"In an environment's worker:\n{traceback.format_exc()}")
                reply = error
            pipe.send(reply)
    if env:
        env.close()
