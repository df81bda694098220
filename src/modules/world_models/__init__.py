"""World models, chosen by `world_model` and built as `(tokenizer, args)`."""

from collections.abc import Callable
from types import SimpleNamespace

from .entity.model import EntityWorldModel
from .flat.model import FlatWorldModel
from .interface import Tokenizer, WorldModel
from .token.model import TokenWorldModel

REGISTRY: dict[str, Callable[[Tokenizer, SimpleNamespace], WorldModel]] = {
    "transformer": EntityWorldModel,
    "token_transformer": TokenWorldModel,
}


def build(tokenizer: Tokenizer, args: SimpleNamespace) -> WorldModel:
    """`transformer` has a form for tasks with entities, and one for those without."""
    chosen, has_entities = REGISTRY[args.world_model], tokenizer.layout.n_entities
    if chosen is EntityWorldModel and not has_entities and getattr(args, "flat_width", None):
        chosen = FlatWorldModel
    return chosen(tokenizer, args)
