"""Mistakes that the user can fix, as opposed to faults in the program."""

from collections.abc import Iterable
from difflib import get_close_matches


class UsageError(Exception):
    """A mistake in the command, a config or an input file: printed plainly, exit status 2."""


def unknown_choice(kind: str, name: object, choices: Iterable[str], where: str = "") -> UsageError:
    """The error for a `name` that is not among `choices`, with the nearest ones."""
    by_lower_case = {choice.lower(): choice for choice in sorted(choices)}
    typed = str(name).lower()
    nearest = get_close_matches(typed, by_lower_case) or get_close_matches(
        typed, by_lower_case, n=5, cutoff=0
    )
    place = f" {where}" if where else ""
    suggestions = ", ".join(by_lower_case[choice] for choice in nearest)
    advice = f" Nearest valid choices: {suggestions}." if suggestions else ""
    return UsageError(f"Unknown {kind} {name!r}{place}.{advice}")
