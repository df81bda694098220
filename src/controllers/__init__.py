"""Controllers, chosen by `mac` and built as `(scheme, groups, args)`."""

from collections.abc import Callable
from typing import Any

from .basic_controller import BasicMAC
from .latent_controller import MAMBAController, MATWMController
from .mact_controller import MACTController
from .mbvd_controller import MBVDController

REGISTRY: dict[str, Callable[..., Any]] = {
    "basic_mac": BasicMAC,
    "mact_mac": MACTController,
    "mamba_mac": MAMBAController,
    "matwm_mac": MATWMController,
    "mbvd_mac": MBVDController,
}
