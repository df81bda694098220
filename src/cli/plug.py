"""`plug`: register MACT in somebody's own EPyMARL."""

from argparse import ArgumentParser
from pathlib import Path

from ..plugin.checkout import plug


def main(argv: list[str]) -> None:
    parser = ArgumentParser(
        prog="mact plug",
        description="Offer MACT, its rivals, the simulator and agent=atm in your EPyMARL.",
    )
    parser.add_argument("root", metavar="EPYMARL_DIR", type=Path, help="the folder that holds src/")
    parser.add_argument("--remove", action="store_true", help="undo it")
    given = parser.parse_args(argv)
    for line in plug(given.root, given.remove):
        print(line)
