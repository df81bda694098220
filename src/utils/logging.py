"""The logger that runners and learners write to, under EPyMARL's name."""

import logging
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import UTC, datetime
from math import isfinite
from pathlib import Path
from statistics import fmean
from typing import Any, SupportsFloat

from .errors import RunError

RECENT_POINTS = 5
# Names that begin so are logged against offline rounds, in which no step is taken.
BY_ROUND = OFFLINE, HELD_OUT = ("offline_", "held_out_")


def require_finite_stats(stats: Mapping[str, float], t_env: int) -> None:
    if broken := [f"{name} is {value}" for name, value in stats.items() if not isfinite(value)]:
        raise RunError(f"Training has diverged at step {t_env:,}: {', '.join(broken)}.")


class Tracker(ABC):
    """Somewhere that logged points go."""

    is_the_record = False  # if so, `to_sacred=False` keeps a point from it

    @abstractmethod
    def write(self, key: str, value: float, t: int) -> None: ...

    def models_saved(self, folder: Path) -> None:  # noqa: B027
        """Most have no use for them."""

    def close(self) -> None:  # noqa: B027
        """Most hold nothing open."""


class Logger:
    """Keeps every statistic against `t_env`, and copies it to its trackers."""

    def __init__(self, console_logger: logging.Logger) -> None:
        self.console_logger = console_logger
        self.stats: dict[str, list[tuple[int, float]]] = defaultdict(list)
        # What goes into Sacred's files: (step, value, time).
        self.recorded: dict[str, list[tuple[int, float, str]]] = defaultdict(list)
        self.trackers: list[Tracker] = []
        self._round: int | None = None

    @contextmanager
    def by_round(self, number: int) -> Iterator[None]:
        """Whatever is logged meanwhile belongs to that offline round, and is named so."""
        self._round = number
        try:
            yield
        finally:
            self._round = None

    def log_stat(self, key: str, value: SupportsFloat, t: int, to_sacred: bool = True) -> None:
        # Sacred's observers choke on tensors and store NumPy scalars as pickled objects.
        value, t = float(value), int(t)
        if "loss" in key:  # the only check that reaches a learner written for EPyMARL
            require_finite_stats({key: value}, t)
        if self._round is not None:
            key, t = f"{OFFLINE}{key}", self._round
        self.stats[key].append((t, value))
        if to_sacred:
            now = datetime.now(UTC).replace(tzinfo=None).isoformat()  # in Sacred's form
            self.recorded[key].append((t, value, now))
        for tracker in self.trackers:
            if to_sacred or not tracker.is_the_record:
                tracker.write(key, value, t)

    def latest(self, key: str) -> float | None:
        return self.stats[key][-1][1] if self.stats.get(key) else None

    def print_recent_stats(self) -> None:
        cells = [
            f"{key:<22}{fmean(value for _, value in points[-RECENT_POINTS:]):>9.4f}"
            for key, points in sorted(self.stats.items())
            if points and key != "episode" and not key.startswith(BY_ROUND)
        ]
        rows = ["    ".join(cells[at : at + 2]) for at in range(0, len(cells), 2)]
        heading = f"Means of the last {RECENT_POINTS} values:"
        self.console_logger.info("\n  ".join([heading, *rows]))

    def finish(self) -> None:
        while self.trackers:
            self.trackers.pop().close()

    def state_dict(self) -> dict[str, Any]:
        """Safe to call from another thread."""
        return {key: list(points) for key, points in self.recorded.copy().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for key, points in state.items():
            self.recorded[key], self.stats[key] = list(points), [point[:2] for point in points]
