"""How far a run is: a live bar on a terminal, and a plain line after each test everywhere."""

import sys
from datetime import timedelta
from time import monotonic
from typing import Self

from rich import progress
from rich.console import Console

from ..utils.logging import Logger


def describe_test(logger: Logger) -> str:
    """The latest test's win rate, or its return in a task that has no winner."""
    if (win_rate := logger.latest("test_battle_won_mean")) is not None:
        return f"test win rate {win_rate:.0%}"
    test_return = logger.latest("test_return_mean")
    if test_return is None:
        test_return = logger.latest("test_total_return_mean")
    return "no test yet" if test_return is None else f"test return {test_return:.3g}"


class Progress:
    """Enter it before Sacred starts capturing output: lines are then stored, and the bar is not."""

    def __init__(self) -> None:
        self.bar = progress.Progress(
            progress.BarColumn(bar_width=None),
            progress.TextColumn("{task.description}", markup=False),
            console=Console(file=sys.stdout, soft_wrap=True, highlight=False),
            disable=not sys.stdout.isatty(),
            transient=True,
            refresh_per_second=2,
        )

    def __enter__(self) -> Self:
        self.bar.start()
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.bar.live.stop()

    def start(self, t_env: int, t_max: int, logger: Logger) -> None:
        self.latest_test = describe_test(logger)
        self.first_step, self.t_max, self.started = t_env, t_max, monotonic()
        self.task = self.bar.add_task("starting", total=t_max)
        self.t_env = t_env

    def advance(self, t_env: int) -> None:
        self.t_env = t_env
        self.bar.update(self.task, completed=t_env, description=self._describe())

    def report_test(self, logger: Logger) -> None:
        self.latest_test = describe_test(logger)
        self.advance(self.t_env)
        logger.console_logger.info(self._describe())

    def _describe(self) -> str:
        speed = (self.t_env - self.first_step) / max(monotonic() - self.started, 1e-6)
        left = timedelta(seconds=round(max(self.t_max - self.t_env, 0) / max(speed, 1e-6)))
        steps = f"{self.t_env:,}/{self.t_max:,} steps"
        return f"{steps}  {speed:,.0f}/s  {left} left  {self.latest_test}"
