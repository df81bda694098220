"""How far a run is: a live bar on a terminal or in a notebook, and a line after each test."""

import sys
from datetime import timedelta
from html import escape
from importlib import import_module
from time import monotonic
from typing import Self

from rich import progress
from rich.console import Console

from ..utils.logging import OFFLINE, Logger
from .records import HELD_OUT_ERROR

REDRAW_SECONDS = 0.5


def describe_test(logger: Logger, prefix: str = "") -> str:
    """The latest test's win rate, or its return in a task that has no winner."""
    if (win_rate := logger.latest(f"{prefix}test_battle_won_mean")) is not None:
        return f"test win rate {win_rate:.0%}"
    test_return = logger.latest(f"{prefix}test_return_mean")
    if test_return is None:
        test_return = logger.latest(f"{prefix}test_total_return_mean")
    return "no test yet" if test_return is None else f"test return {test_return:.3g}"


def describe_held_out(logger: Logger) -> list[str]:
    """The world model's latest error one step ahead, if it has one."""
    error, repeating = map(logger.latest, (HELD_OUT_ERROR, f"{HELD_OUT_ERROR}_repeat"))
    return [] if error is None else [f"held-out error {error:.3g} (repeating: {repeating:.3g})"]


class TerminalBar:
    def __init__(self, console: Console) -> None:
        self.bar = progress.Progress(
            progress.BarColumn(bar_width=None),
            progress.TextColumn("{task.description}", markup=False),
            console=console,
            disable=not sys.stdout.isatty(),
            transient=True,
            refresh_per_second=1 / REDRAW_SECONDS,
        )
        self.task = self.bar.add_task("starting", visible=False)
        self.bar.start()

    def show(self, done: int, total: int, text: str) -> None:
        self.bar.update(self.task, completed=done, total=total, description=text, visible=True)

    def close(self) -> None:
        self.bar.live.stop()


class NotebookBar:
    """rich's own would need ipywidgets there."""

    def __init__(self) -> None:
        display = import_module("IPython.display").display
        self.handle, self.drawn_at = display({"text/plain": ""}, raw=True, display_id=True), 0.0

    def show(self, done: int, total: int, text: str) -> None:
        if monotonic() - self.drawn_at >= REDRAW_SECONDS:
            self.drawn_at = monotonic()
            page = f'<progress value="{done}" max="{total}"></progress> {escape(text)}'
            self.handle.update({"text/html": page, "text/plain": text}, raw=True)

    def close(self) -> None:
        self.handle.update({"text/plain": ""}, raw=True)


class Progress:
    """Enter it before Sacred starts capturing output: lines are then stored, and the bar is not."""

    bar: TerminalBar | NotebookBar | None = None

    def __enter__(self) -> Self:
        console = Console(file=sys.stdout, soft_wrap=True, highlight=False)
        self.bar = NotebookBar() if console.is_jupyter else TerminalBar(console)
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        if self.bar:
            self.bar.close()

    def start(self, done: int, total: int, logger: Logger, offline: bool = False) -> None:
        """It counts steps, or rounds if `offline`."""
        self.first, self.total, self.offline, self.started = done, total, offline, monotonic()
        self.latest_test = self._describe_test(logger)
        self.advance(done)

    def advance(self, done: int) -> None:
        self.done = done
        if self.bar:
            self.bar.show(done, self.total, self._describe())

    def report_test(self, logger: Logger) -> None:
        self.latest_test = self._describe_test(logger)
        self.advance(self.done)
        logger.console_logger.info(self._describe())

    def _describe_test(self, logger: Logger) -> str:
        if not self.offline:
            return describe_test(logger)
        was_tested = logger.latest(f"{OFFLINE}test_ep_length_mean") is not None
        return "  ".join([describe_test(logger, OFFLINE)] * was_tested + describe_held_out(logger))

    def _describe(self) -> str:
        speed = (self.done - self.first) / max(monotonic() - self.started, 1e-6)
        left = timedelta(seconds=round(max(self.total - self.done, 0) / speed)) if speed else "?"
        pace = f"rounds  {60 * speed:,.1f}/min" if self.offline else f"steps  {speed:,.0f}/s"
        return f"{self.done:,}/{self.total:,} {pace}  {left} left  {self.latest_test}".rstrip()
