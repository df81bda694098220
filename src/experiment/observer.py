"""Sacred's run folder, written so that it survives a kill and can be reopened."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from threading import RLock
from typing import Any

from filelock import FileLock, Timeout
from sacred.observers import FileStorageObserver
from sacred.serializer import flatten

from ..utils.errors import RunError, UsageError
from ..utils.files import write_whole, writing
from ..utils.logging import Logger


class StillRunningError(UsageError):
    """Another process holds the folder."""


def claim(run_folder: Path) -> FileLock:
    """The system frees the lock when this process ends, however it ends."""
    lock = FileLock(run_folder / "run.lock", timeout=0)
    try:
        lock.acquire()
    except Timeout:
        raise StillRunningError(f"The run in {run_folder} is still running.") from None
    except OSError as error:
        raise UsageError(f"Cannot write in {run_folder}: {error.strerror}.") from None
    return lock


class RunFolderObserver(FileStorageObserver):
    """`metrics.json` is rewritten from the logger, so after a resume no point is there twice."""

    run_entry: Any

    def __init__(self, basedir: Path, logger: Logger) -> None:
        super().__init__(basedir)
        self.template = None  # Sacred would run one that came with somebody else's results
        self.logger = logger
        self.lock: FileLock | None = None
        self.error: RunError | None = None  # that of the latest write that had nobody to tell
        self._one_writer = RLock()  # the run, its heartbeat and its signal watcher all write
        self._points_written = 0

    def reopen(self, folder: Path, entry: dict[str, Any]) -> None:
        """Go on in `folder`, whose `run.json` holds `entry`."""
        self.dir, self.run_entry = str(folder), entry

    def started_event(self, *_: Any, **event: Any) -> Any:
        with writing(Path(self.basedir)):
            if self.dir is None:
                return super().started_event(**event)
        for key in ("stop_time", "fail_trace"):
            self.run_entry.pop(key, None)
        self.run_entry.setdefault("resume_times", []).append(event["start_time"].isoformat())
        self.run_entry |= {"status": "RUNNING", "host": event["host_info"]}
        self.save_json(self.run_entry, "run.json")
        self.save_json(event["config"], "config.json")
        return Path(self.dir).name

    def _make_dir(self, _id: int) -> None:
        super()._make_dir(_id)
        self.lock = claim(Path(self.dir))

    def save_json(self, obj: Any, filename: str) -> None:
        # Without an indent json runs in C, which keeps a long run's heartbeat cheap.
        indent = None if filename in ("metrics.json", "info.json") else 2
        with self._one_writer:
            text = json.dumps(obj, indent=indent, sort_keys=True, default=flatten)
            write_whole(Path(self.dir, filename), text.encode())

    def save_metrics(self) -> None:
        with self._one_writer:
            curves = self.logger.state_dict()
            n_points = sum(map(len, curves.values()))
            if n_points != self._points_written:
                columns = ("steps", "values", "timestamps")
                metrics = {
                    name: dict(zip(columns, zip(*points, strict=True), strict=True))
                    for name, points in curves.items()
                    if points
                }
                self.save_json(metrics, "metrics.json")
                self._points_written = n_points

    def log_metrics(self, metrics_by_name: Any, info: Any) -> None:
        """Each heartbeat saves them."""

    def heartbeat_event(self, *_: Any, **event: Any) -> None:
        with self._in_the_background():
            self.save_metrics()
            super().heartbeat_event(**event)

    def completed_event(self, stop_time: datetime, result: Any) -> None:
        with self._in_the_background():
            if self.error:  # the last heartbeat's, so the record is not complete
                raise self.error
            super().completed_event(stop_time, result)

    def interrupted_event(self, interrupt_time: datetime, status: str) -> None:
        with self._in_the_background():
            super().interrupted_event(interrupt_time, status)

    def failed_event(self, fail_time: datetime, fail_trace: list[str]) -> None:
        with self._in_the_background():
            if self.run_entry:  # or else it failed to make the folder
                super().failed_event(fail_time, fail_trace)

    @contextmanager
    def _in_the_background(self) -> Iterator[None]:
        """Sacred would drop an observer for good after one failed write."""
        with self._one_writer:
            try:
                with writing(Path(self.dir or self.basedir)):
                    yield
                self.error = None
            except RunError as error:
                self.error = error
