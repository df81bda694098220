"""`resume`: go on with a run in its own folder."""

from argparse import ArgumentParser
from pathlib import Path

from ..config import rebuild_config
from ..experiment.resume_points import CHANGEABLE_ON_RESUME
from ..experiment.sacred_run import resume_run
from ..experiment.stored_run import open_run
from ..run import Training


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="mact resume",
        usage="mact resume RUN_DIR [-m DB] [with KEY=VALUE ...]",
        description="Continue a run exactly, from its newest checkpoint.",
    )
    parser.add_argument("folder", metavar="RUN_DIR", type=Path, help="results/sacred/NAME/MAP/ID")
    parser.add_argument(
        "words", metavar="KEY=VALUE", nargs="*", default=[], help=", ".join(CHANGEABLE_ON_RESUME)
    )
    parser.add_argument("-m", "--mongo_db", metavar="DB", help="also copy the run to MongoDB")
    given = parser.parse_intermixed_args(argv)
    updates = [word for word in given.words if word != "with"]

    with open_run(given.folder) as stored:
        config, notices = rebuild_config(stored.config, stored.folder / "config.json", updates)
        if stored.is_finished(config["t_max"]):
            print(f"The run is complete. To extend it, add: with t_max={2 * config['t_max']}")
        else:
            resume_run(stored, config, notices, Training, given.mongo_db)
