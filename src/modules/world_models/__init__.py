"""World models, chosen by `world_model` and built as `(tokenizer, args)`."""

from collections.abc import Callable
from types import SimpleNamespace

from .interface import Tokenizer, WorldModel
from .world_model import TransformerWorldModel

REGISTRY: dict[str, Callable[[Tokenizer, SimpleNamespace], WorldModel]] = {
    "transformer": TransformerWorldModel,
}
