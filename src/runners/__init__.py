"""Runners, chosen by `runner` and built as `(args=, logger=)`."""

from collections.abc import Callable
from typing import Any

from .runner import EpisodeRunner, ParallelRunner

REGISTRY: dict[str, Callable[..., Any]] = {"episode": EpisodeRunner, "parallel": ParallelRunner}
