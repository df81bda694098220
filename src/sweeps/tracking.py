"""How far each job is. The run folders are the truth, so a sweep keeps no state of its own."""

from contextlib import suppress
from pathlib import Path
from time import monotonic

from ..experiment.observer import StillRunningError, claim
from ..experiment.records import HELD_OUT_ERROR, WIN_RATE, read_record
from ..utils.errors import UsageError
from ..utils.logging import BY_ROUND
from .job import Job

HEADER = ["Algorithm", "Task", "Seed", "State", "Steps", "Latest test"]
ENDED = ("complete", "failed")
REFRESH_SECONDS = 3
SCORE_FORMS = {WIN_RATE: "{:.0%} wins", HELD_OUT_ERROR: "held-out error {:.3g}"}


class Tracker:
    """`state` is new, unfinished, running elsewhere, queued, running, complete or failed."""

    def __init__(self, job: Job) -> None:
        self.job, self.state = job, "new"
        self.step, self.round, self.score = 0, 0, ""
        self._read()

    @property
    def row(self) -> list[str]:
        config = self.job.config
        done = f"{min(self.step, config['t_max']):,}/{config['t_max']:,}"
        if config["data"] and not self.step:
            done = f"round {self.round:,}/{config['offline_rounds']:,}"
        return [*self.job.cells, self.state, done, self.score]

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
            by_step = (c for name, c in record.metrics.items() if not name.startswith(BY_ROUND))
            self.step = int(max((curve["steps"][-1] for curve in by_step), default=0))
            if rounds := [c for name, c in record.metrics.items() if name.startswith(BY_ROUND)]:
                self.round = int(max(curve["steps"][-1] for curve in rounds))
            if name := record.score_name:
                score = record.curve(name).values[-1]
                self.score = SCORE_FORMS.get(name, "return {:.3g}").format(score)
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
