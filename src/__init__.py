"""MACT: a multi-agent transformer world model, in a pymarl-style host. See docs/api.md."""

import random
from importlib import import_module
from typing import TYPE_CHECKING, Any

from .utils.errors import RunError, UsageError

if TYPE_CHECKING:
    from .api import ImaginedEnv, Recorder, Run, Team, load, train, write_episodes

__all__ = [
    "ImaginedEnv",
    "Recorder",
    "Run",
    "RunError",
    "Team",
    "UsageError",
    "load",
    "train",
    "write_episodes",
]


def __getattr__(name: str) -> Any:
    """The API is imported when it is first used, since torch takes seconds."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    stream = random.getstate()  # rich draws from it as it is imported
    api = import_module(".api", __name__)
    random.setstate(stream)
    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
