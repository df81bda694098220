"""The logger that runners and learners write to, under EPyMARL's name."""

import logging
from collections import defaultdict
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from hashlib import sha256
from math import isfinite
from statistics import fmean
from typing import Any, SupportsFloat

from .errors import RunError

RECENT_POINTS = 5


def require_finite_stats(stats: Mapping[str, float], t_env: int) -> None:
    if broken := [f"{name} is {value}" for name, value in stats.items() if not isfinite(value)]:
        raise RunError(f"Training has diverged at step {t_env:,}: {', '.join(broken)}.")


class Logger:
    """Keeps every statistic against `t_env`, and copies it to whichever trackers are set up."""

    def __init__(self, console_logger: logging.Logger) -> None:
        self.console_logger = console_logger
        self.stats: dict[str, list[tuple[int, float]]] = defaultdict(list)
        # What goes into Sacred's files: (step, value, time).
        self.recorded: dict[str, list[tuple[int, float, str]]] = defaultdict(list)
        self._sacred_run: Any = None
        self._writers: list[Callable[[str, float, int], object]] = []
        self._closers: list[Callable[[], object]] = []

    def setup_sacred(self, run: Any) -> None:
        """`run.info` also gets the points that were logged before now."""
        self._sacred_run = run
        for key, points in self.recorded.items():
            run.info[f"{key}_T"], run.info[key], _ = map(list, zip(*points, strict=True))

    def setup_tb(self, directory_name: str, resumed_at: int | None = None) -> None:
        from torch.utils.tensorboard import SummaryWriter

        writer = SummaryWriter(directory_name, purge_step=resumed_at and resumed_at + 1)
        self._writers.append(writer.add_scalar)
        self._closers.append(writer.close)

    def setup_wandb(
        self,
        config: dict[str, Any],
        team_name: str | None,
        project_name: str | None,
        mode: Any,
        token: str | None = None,
    ) -> None:
        """Two calls with one `token` continue one run."""
        import wandb

        self.wandb = run = wandb.init(
            entity=team_name,
            project=project_name,
            dir=config["local_results_path"],
            config=config,
            group=config["name"],
            mode=mode,
            id=token and sha256(token.encode()).hexdigest()[:16],
            resume="allow" if mode == "online" else None,
        )
        self._writers.append(lambda key, value, t: run.log({key: value}, step=t))
        self._closers.append(run.finish)

    def log_stat(self, key: str, value: SupportsFloat, t: int, to_sacred: bool = True) -> None:
        # Sacred's observers choke on tensors and store NumPy scalars as pickled objects.
        value, t = float(value), int(t)
        if "loss" in key:  # the only check that reaches a learner written for EPyMARL
            require_finite_stats({key: value}, t)
        self.stats[key].append((t, value))
        for write in self._writers:
            write(key, value, t)
        if to_sacred:
            now = datetime.now(UTC).replace(tzinfo=None).isoformat()  # in Sacred's form
            self.recorded[key].append((t, value, now))
        if to_sacred and self._sacred_run:
            self._sacred_run.info.setdefault(f"{key}_T", []).append(t)
            self._sacred_run.info.setdefault(key, []).append(value)
            self._sacred_run.log_scalar(key, value, t)

    def latest(self, key: str) -> float | None:
        return self.stats[key][-1][1] if self.stats.get(key) else None

    def print_recent_stats(self) -> None:
        cells = [
            f"{key:<22}{fmean(value for _, value in points[-RECENT_POINTS:]):>9.4f}"
            for key, points in sorted(self.stats.items())
            if points and key != "episode"
        ]
        rows = ["    ".join(cells[at : at + 2]) for at in range(0, len(cells), 2)]
        heading = f"Means of the last {RECENT_POINTS} values:"
        self.console_logger.info("\n  ".join([heading, *rows]))

    def finish(self) -> None:
        while self._closers:
            self._closers.pop()()

    def state_dict(self) -> dict[str, Any]:
        """Safe to call from another thread."""
        return {key: list(points) for key, points in self.recorded.copy().items()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for key, points in state.items():
            self.recorded[key], self.stats[key] = list(points), [point[:2] for point in points]
