"""Per-agent networks for `basic_mac`, chosen by `agent` and built as `(input_shape, args)`."""

from collections.abc import Callable
from types import SimpleNamespace

from torch import nn

from .amrl import AMRLAgent
from .atm import ATMAgent, RelationalAgent
from .rnn_agent import RNNAgent

REGISTRY: dict[str, Callable[[int, SimpleNamespace], nn.Module]] = {
    "rnn": RNNAgent,
    "atm": ATMAgent,
    "atm_relational": RelationalAgent,
    "amrl": AMRLAgent,
}
