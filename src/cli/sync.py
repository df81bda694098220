"""`sync`: copy run folders into MongoDB."""

from argparse import ArgumentParser
from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pymongo.database import Database
from pymongo.errors import PyMongoError

from ..analysis.documents import one_line
from ..experiment.mongo.address import FORMS, VARIABLE, choose_database, describe_failure
from ..experiment.mongo.copying import copy_run, prepare
from ..experiment.records import find_run_folders
from ..utils.errors import RunError, UsageError


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="mact sync", description="Copy into MongoDB whatever it lacks of some runs."
    )
    parser.add_argument("roots", metavar="DIR", nargs="+", type=Path, help="searched for runs")
    parser.add_argument("-m", "--mongo_db", metavar="DB", help=f"{FORMS}; default: ${VARIABLE}")
    given = parser.parse_intermixed_args(argv)

    database = choose_database(given.mongo_db)
    if database is None:
        raise UsageError(f"Name the database, with -m or {VARIABLE}: {FORMS}.")
    if not (folders := find_run_folders(given.roots)):
        raise UsageError(f"There is no run in {', '.join(map(str, given.roots))}.")
    print(copy_runs(database, folders))


def copy_runs(database: Database[Any], folders: Iterable[Path]) -> str:
    """Names each run that is skipped, and returns a summary."""
    counts: Counter[str] = Counter()
    try:
        prepare(database)
        for folder in folders:
            try:
                counts[copy_run(database, folder)] += 1
            except UsageError as reason:
                counts["skipped"] += 1
                print(one_line(f"Skipped {folder}. {reason}"), flush=True)
    except PyMongoError as error:
        raise RunError(f"{describe_failure(error)}. It is safe to try again.") from None
    return f"Runs: {', '.join(f'{count} {what}' for what, count in counts.items()) or 'none yet'}"
