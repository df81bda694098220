"""`doctor`: what is installed, what is missing, and the command that fixes it."""

from argparse import ArgumentParser

from ..analysis.documents import one_line
from ..installation import examine


def main(argv: list[str]) -> None:
    ArgumentParser(prog="mact doctor", description="Report on this installation.").parse_args(argv)
    for subject, (is_there, details) in examine():
        first, *rest = map(one_line, details.splitlines())
        print(f"{'yes' if is_there else 'no':<5}{subject:<14}{first}", flush=True)
        for line in rest:
            print(f"{'':<19}{line}")
