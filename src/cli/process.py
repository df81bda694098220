"""What a run does when it has the process to itself: it takes the signals and the allocator."""

import os
import shlex
from contextlib import AbstractContextManager
from datetime import UTC, datetime

from ..experiment.caller import Caller
from ..experiment.checkpointer import Checkpointer
from ..experiment.progress import Progress
from ..utils.signals import Stopped, StopRequest
from .allocator import keep_freed_memory
from .program import program_words

GRACE_SECONDS = 20  # Slurm allows 30


class CommandLine(Caller):
    """A stop signal makes the run save and end, so it need not save often."""

    def attending(
        self, checkpointer: Checkpointer, progress: Progress
    ) -> AbstractContextManager[object]:
        keep_freed_memory()
        self._checkpointer, self._progress = checkpointer, progress
        self._stop = StopRequest(GRACE_SECONDS, self._announce, self._abandon)
        return self._stop

    def stop_wanted(self) -> Stopped | None:
        return Stopped(self._stop.number) if self._stop.number else None

    def save_interval(self, longest: float, save_seconds: float) -> float:
        return longest

    def resume_command(self, folder: str) -> str:
        return shlex.join([*program_words(), "resume", folder])

    def extend_command(self, setting: str) -> str:
        return f"add: with {setting}"

    def _announce(self) -> None:
        if not self._checkpointer.points:
            self._abandon(self._stop.number or 0)
        self._checkpointer.training.logger.console_logger.info(
            "Saving, then stopping. Ctrl-C now stops at once, at the last checkpoint."
        )

    def _abandon(self, number: int) -> None:
        """The main thread may be anywhere. Files are only ever replaced whole, so just leave."""
        observer = self._checkpointer.observer
        try:
            self._checkpointer.say_how_to_resume()
            self._progress.close()
            if observer.run_entry:
                observer.interrupted_event(datetime.now(UTC).replace(tzinfo=None), "INTERRUPTED")
        finally:
            os._exit(128 + number)  # each worker's lifeline then ends it
