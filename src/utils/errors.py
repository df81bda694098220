"""Errors that are printed plainly, because a traceback would add nothing to their message."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """A mistake in the command, a config or an input file: exit status 2."""

    def __init__(self, message: str, keys: Iterable[str] = ()) -> None:
        super().__init__(message)
        self.keys = list(keys)  # the config keys at fault, with dots for nesting


class RunError(Exception):
    """The run cannot go on, through no mistake in the command: exit status 1."""


class EnvsKeepFailingError(RunError):
    """The learner is unharmed, so the run can still be saved."""


def unknown_choice(
    kind: str, name: object, choices: Iterable[str], where: str = "", key: str = ""
) -> UsageError:
    """The error for a `name` that is not among `choices`, with the nearest ones."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    typed = str(name).lower()
    nearest = get_close_matches(typed, by_lower_case) or get_close_matches(
        typed, by_lower_case, n=5, cutoff=0
    )
    place = f" {where}" if where else ""
    suggestions = ", ".join(by_lower_case[choice] for choice in nearest)
    advice = f" Nearest valid choices: {suggestions}." if suggestions else ""
    return UsageError(f"Unknown {kind} {name!r}{place}.{advice}", [key] if key else [])
