"""`board`: browse local runs in Omniboard."""

import signal
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

from ..experiment.mongo import servers
from ..experiment.mongo.address import choose_database
from ..experiment.observer import StillRunningError, claim
from ..experiment.records import find_run_folders
from ..utils.errors import UsageError
from ..utils.signals import Stopped
from .sync import copy_runs

REFRESH_SECONDS = 5


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="mact board",
        description="Start MongoDB and Omniboard, and keep them filled with runs.",
    )
    parser.add_argument(
        "root",
        metavar="DIR",
        nargs="?",
        type=Path,
        default=Path("results"),
        help="default: results",
    )
    parser.add_argument("--port", type=int, default=9000, help="Omniboard's; default: 9000")
    parser.add_argument("--install", action="store_true", help="install the two, and exit")
    given = parser.parse_args(argv)
    if given.install:
        servers.install()
        print(f"MongoDB and Omniboard are in {servers.tools_folder()}")
        return

    for program in servers.PROGRAMS:
        servers.find_program(program)
    find_run_folders([given.root])
    try:
        lock = claim(given.root / "board")
    except StillRunningError:
        raise UsageError(f"A board of {given.root} is already running.") from None
    for number in (signal.SIGINT, signal.SIGTERM):  # a background job starts with SIGINT ignored
        signal.signal(number, _stop)
    try:
        _serve(given.root, servers.free_port(given.port))
    finally:
        lock.release()


def _serve(root: Path, port: int) -> NoReturn:
    database_port = servers.free_port()
    url = f"mongodb://{servers.HOST}:{database_port}/sacred"
    database, seen = choose_database(url), dict[Path, int]()
    assert database is not None
    with (
        servers.mongod(root / "board", database_port) as mongod,
        servers.omniboard(root / "board", port, url) as omniboard,
    ):
        print(copy_runs(database, _changed(root, seen)))
        print(f"Omniboard: http://{servers.HOST}:{port}/sacred (Ctrl-C stops it)", flush=True)
        while True:
            time.sleep(REFRESH_SECONDS)
            mongod.require_running()
            omniboard.require_running()
            copy_runs(database, _changed(root, seen))


def _changed(root: Path, seen: dict[Path, int]) -> Iterator[Path]:
    for folder in find_run_folders([root]):
        with suppress(OSError):  # it has just been deleted
            modified = max((path.stat().st_mtime_ns for path in folder.glob("*.json")), default=0)
            if seen.get(folder) != modified:
                seen[folder] = modified
                yield folder


def _stop(number: int, frame: object) -> None:
    raise Stopped(number)
