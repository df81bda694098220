"""Mixers, chosen by `mixer` and built as `(args)`: (B, T, N) and (B, T, state) -> (B, T, 1)."""

from collections.abc import Callable
from types import SimpleNamespace

from torch import nn

from .qmix import QMixer
from .vdn import VDNMixer

REGISTRY: dict[str, Callable[[SimpleNamespace], nn.Module]] = {"qmix": QMixer, "vdn": VDNMixer}
