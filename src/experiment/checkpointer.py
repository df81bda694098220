"""When a run saves its resume state."""

from time import monotonic
from typing import Any

from .caller import Caller
from .observer import RunFolderObserver
from .resume_points import ResumePoints


class Checkpointer:
    """`points` is None until the run has a folder, and for one that will not train."""

    def __init__(self, training: Any, observer: RunFolderObserver, caller: Caller) -> None:
        self.training, self.observer, self.caller = training, observer, caller
        self.points: ResumePoints | None = None
        self._saved_at, self._save_seconds = monotonic(), 0.0
        self._saved_place = training.place

    def between_iterations(self) -> None:
        """Save if it is time, or if the caller wants to stop; then stop if it does."""
        stop = self.caller.stop_wanted()
        interval = self.caller.save_interval(
            self.training.args.checkpoint_seconds, self._save_seconds
        )
        if stop or monotonic() - self._saved_at >= interval:
            self.save()
        if stop:
            raise stop

    def save(self) -> None:
        step, started = self.training.position, monotonic()
        if self.points and step != self.points.step:
            self.points.save(self.training.state_dict(), step)
            self.observer.save_metrics()
            self._save_seconds = monotonic() - started
            self.observer.run_entry["seconds_saving"] += self._save_seconds
        self._saved_at, self._saved_place = monotonic(), self.training.place

    def say_how_to_resume(self) -> None:
        if self.points and self.points.step is not None:
            command = self.caller.resume_command(self.observer.dir)
            self.training.logger.console_logger.info(
                f"To go on from {self._saved_place}:\n  {command}"
            )
