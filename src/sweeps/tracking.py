"""How far each job is. The run folders are the truth, so a sweep keeps no state of its own."""

from contextlib import suppress
from pathlib import Path
from time import monotonic

from ..experiment.observer import StillRunningError, claim
from ..experiment.records import WIN_RATE, read_record
from ..utils.errors import UsageError
from .job import Job

HEADER = ["Algorithm", "Task", "Seed", "State", "Steps", "Latest test"]
ENDED = ("complete", "failed")
REFRESH_SECONDS = 3


class Tracker:
    """`state` is new, unfinished, running elsewhere, queued, running, complete or failed."""

    def __init__(self, job: Job) -> None:
        self.job, self.state = job, "new"
        self.step, self.score = 0, ""
        self._read()

    @property
    def row(self) -> list[str]:
        t_max = self.job.config["t_max"]
        return [*self.job.cells, self.state, f"{min(self.step, t_max):,}/{t_max:,}", self.score]

    @property
    def is_waiting(self) -> bool:
        return self.state in ("new", "unfinished")

    def update(self, activity: str | None, was_launched: bool) -> None:
        """`activity` is the executor's word for a job that it still has in hand."""
        is_stale = monotonic() - self.read_at > REFRESH_SECONDS
        if activity:
            if activity == "running" and is_stale:
                self._read()
            self.state = activity
        elif was_launched and self.state not in ENDED:
            self._read()
            self.state = "complete" if self.state == "complete" else "failed"
        elif self.state == "running elsewhere" and is_stale:
            self._read()

    def _read(self) -> None:
        self.read_at, was_ours = monotonic(), self.state in ("queued", "running")
        if not (folder := self.job.find_run()):
            return
        self.state = "unfinished"
        with suppress(UsageError):  # the job will say what is wrong with its folder
            record = read_record(folder)
            if record.metrics:
                self.step = int(max(curve["steps"][-1] for curve in record.metrics.values()))
            if name := record.score_name:
                score = record.curve(name).values[-1]
                self.score = f"{score:.0%} wins" if name == WIN_RATE else f"return {score:.3g}"
            if record.state.status == "COMPLETED":
                self.state = "complete"
            elif not was_ours and _is_live(folder):  # a probe of our own job's lock could block it
                self.state = "running elsewhere"


def _is_live(folder: Path) -> bool:
    try:
        claim(folder).release()
    except StillRunningError:
        return True
    return False
