"""Copies a live run's folder to MongoDB, from a thread that the run never waits on for long."""

import shlex
from collections.abc import Callable
from pathlib import Path
from threading import Event, Thread
from typing import Any

from pymongo.database import Database
from pymongo.errors import PyMongoError
from sacred.observers import RunObserver

from ...utils.errors import UsageError
from ..observer import RunFolderObserver
from .address import PATIENCE_SECONDS, describe_failure
from .copying import copy_run, prepare


class MongoCopyObserver(RunObserver):
    """Each copy brings all that is missing, so an outage of any length loses nothing."""

    priority = 0  # after the folder's, which chooses the id and writes what is copied

    def __init__(
        self, database: Database[Any], files: RunFolderObserver, say: Callable[[str], None]
    ) -> None:
        self.database, self.files, self.say = database, files, say
        self._wanted, self._closing, self._is_whole = Event(), False, False
        self._problem: str | None = None
        self._thread = Thread(target=self._copy_when_wanted, daemon=True)

    def started_event(self, *_: Any, **event: Any) -> Any:
        self._wanted.set()
        self._thread.start()
        return event["_id"]

    def heartbeat_event(self, *_: Any, **event: Any) -> None:
        self._wanted.set()

    def close(self) -> None:
        """Call it once the folder is final."""
        if not self._thread.is_alive():
            return
        self._closing = True
        self._wanted.set()
        self._thread.join(PATIENCE_SECONDS + 1)
        if not self._is_whole:
            self.say(
                f"{self._problem or 'MongoDB is slow to answer'}. The run's folder is whole. "
                f"To copy it later: mact sync {shlex.quote(self.files.dir)}"
            )

    def _copy_when_wanted(self) -> None:
        is_last, is_prepared = False, False
        while not is_last:
            self._wanted.wait()
            self._wanted.clear()
            is_last = self._closing
            try:
                if not is_prepared:
                    prepare(self.database)
                    is_prepared = True
                copy_run(self.database, Path(self.files.dir))
                self._problem, self._is_whole = None, is_last
            except (PyMongoError, UsageError) as error:
                problem = describe_failure(error) if isinstance(error, PyMongoError) else str(error)
                if not (self._problem or self._closing):
                    self.say(f"{problem}. The run goes on, and its copy there will catch up.")
                self._problem = problem
