"""When a run saves its resume state, and how it stops on a signal."""

import os
import shlex
from collections.abc import Callable
from datetime import UTC, datetime
from time import monotonic
from typing import Any

from ..utils.program import program_words
from ..utils.signals import Stopped, StopRequest
from .observer import RunFolderObserver
from .progress import Progress
from .resume_points import ResumePoints

GRACE_SECONDS = 20  # Slurm allows 30


class Keeper:
    """`points` is None until the run has a folder, and for one that will not train."""

    def __init__(
        self, training: Any, observer: RunFolderObserver, progress: Progress, interval: float
    ) -> None:
        self.training, self.observer, self.progress = training, observer, progress
        self.interval, self.saved_at = interval, monotonic()
        self.say: Callable[[str], None] = training.logger.console_logger.info
        self.points: ResumePoints | None = None
        self.stop = StopRequest(GRACE_SECONDS, self._announce, self._abandon)

    def between_iterations(self) -> None:
        """Save if it is time, or if a signal has come; then stop if one has."""
        number = self.stop.number
        if number or monotonic() - self.saved_at >= self.interval:
            self.save()
        if number:
            raise Stopped(number)

    def save(self) -> None:
        step, started = self.training.runner.t_env, monotonic()
        if self.points and step != self.points.step:
            self.points.save(self.training.state_dict(), step)
            self.observer.save_metrics()
            self.observer.run_entry["seconds_saving"] += monotonic() - started
        self.saved_at = monotonic()

    def say_how_to_resume(self) -> None:
        if self.points and self.points.step is not None:
            command = shlex.join([*program_words(), "resume", self.observer.dir])
            self.say(f"To go on from step {self.points.step:,}:\n  {command}")

    def _announce(self) -> None:
        if not self.points:
            self._abandon(self.stop.number)
        self.say("Saving, then stopping. Ctrl-C now stops at once, at the last checkpoint.")

    def _abandon(self, number: Any) -> None:
        """The main thread may be anywhere. Files are only ever replaced whole, so just leave."""
        try:
            self.say_how_to_resume()
            self.progress.close()
            if self.observer.run_entry:
                self.observer.interrupted_event(
                    datetime.now(UTC).replace(tzinfo=None), "INTERRUPTED"
                )
        finally:
            os._exit(128 + number)  # each worker's lifeline then ends it
