"""World models, chosen by `world_model` and built as `(tokenizer, args)`."""

from collections.abc import Callable
from types import SimpleNamespace

from .interface import Tokenizer, WorldModel
from .step_layout import StepWorldModel
from .token_layout import TokenWorldModel

REGISTRY: dict[str, Callable[[Tokenizer, SimpleNamespace], WorldModel]] = {
    "transformer": StepWorldModel,
    "token_transformer": TokenWorldModel,
}
