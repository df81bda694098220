"""The command line."""

import signal
import sys

from ..utils.errors import UsageError


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv` (default: the process's own) and return its exit status."""
    try:
        from . import train  # here, because spawned workers import this module and need no torch

        train.main(sys.argv[1:] if argv is None else argv)
    except UsageError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0
