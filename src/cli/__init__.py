"""The command line."""

import os
import re
import signal
import sys
from importlib import import_module

from ..utils.errors import RunError, UsageError

VERBS = (
    "resume",
    "sweep",
    "compare",
    "watch",
    "export",
    "record",
    "board",
    "sync",
    "plug",
    "doctor",
)


def hide_passwords(message: str) -> str:
    """An error may quote a database's URL that was typed in the wrong place."""
    return re.sub(r"(mongodb[\w+]*:/+)(?!\[USER)\S*@", r"\1...@", message)


def main(argv: list[str] | None = None) -> int:
    """Run the command in `argv` (default: the process's own) and return its exit status."""
    words = sys.argv[1:] if argv is None else argv
    verb, words = (words[0], words[1:]) if words and words[0] in VERBS else ("train", words)
    try:
        # Imported here, because spawned workers import this module and need no torch.
        import_module(f".{verb}", __package__).main(words)
    except (UsageError, RunError) as error:
        print(f"error: {hide_passwords(str(error))}", file=sys.stderr)
        return 2 if isinstance(error, UsageError) else 1
    except KeyboardInterrupt as stop:
        return getattr(stop, "exit_status", 128 + signal.SIGINT)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or exiting would flush
        return 1
    return 0
