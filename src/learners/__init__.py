"""Learners, chosen by `learner` and built as `(mac, scheme, logger, args)`."""

from collections.abc import Callable
from typing import Any

from .mact.learner import MACTLearner

REGISTRY: dict[str, Callable[..., Any]] = {"mact_learner": MACTLearner}
