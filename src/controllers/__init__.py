"""Controllers, chosen by `mac` and built as `(scheme, groups, args)`."""

from collections.abc import Callable
from typing import Any

from .basic_controller import BasicMAC
from .mact_controller import MACTController

REGISTRY: dict[str, Callable[..., Any]] = {"basic_mac": BasicMAC, "mact_mac": MACTController}
