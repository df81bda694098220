"""Gymnasium spaces as plain JSON, and the nearest member of a space to a flat vector."""

from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.spaces import Space

from ...utils.errors import UsageError


def space_to_json(space: Space) -> dict[str, Any]:
    match space:
        case spaces.Box():
            bounds = {"low": _bound(space.low), "high": _bound(space.high)}
            return {"type": "Box", "shape": list(space.shape), "dtype": str(space.dtype), **bounds}
        case spaces.Discrete():
            return {"type": "Discrete", "n": int(space.n), "start": int(space.start)}
        case spaces.MultiDiscrete():
            nvec, start = space.nvec.tolist(), space.start.tolist()
            return {
                "type": "MultiDiscrete",
                "nvec": nvec,
                "start": start,
                "dtype": str(space.dtype),
            }
        case spaces.MultiBinary():
            return {"type": "MultiBinary", "n": np.asarray(space.n).tolist()}
        case spaces.Text():
            lengths = {"min_length": space.min_length, "max_length": space.max_length}
            return {"type": "Text", "charset": "".join(space.character_list), **lengths}
        case spaces.Dict():
            return {"type": "Dict", "spaces": [[key, space_to_json(space[key])] for key in space]}
        case spaces.Tuple() | spaces.OneOf():
            kind = "Tuple" if isinstance(space, spaces.Tuple) else "OneOf"
            return {"type": kind, "spaces": list(map(space_to_json, space.spaces))}
    raise UsageError(f"The space {space} is not one of Gymnasium's own. Describe it as a Box.")


def space_from_json(stored: dict[str, Any]) -> Space:
    settings = dict(stored)
    match kind := settings.pop("type"):
        case "Box":
            shape, dtype = tuple(stored["shape"]), stored["dtype"]
            low, high = (np.full(shape, np.array(stored[end], dtype)) for end in ("low", "high"))
            return spaces.Box(low, high, shape, dtype)
        case "Dict":
            return spaces.Dict([(key, space_from_json(part)) for key, part in stored["spaces"]])
        case "Tuple" | "OneOf":
            return getattr(spaces, kind)(list(map(space_from_json, stored["spaces"])))
    return getattr(spaces, kind)(**settings)


def nearest_member(space: Space, flat: np.ndarray) -> Any:
    """As `unflatten`, for a predicted vector: its one-hots are soft, and it may pass its bounds."""
    match space:
        case spaces.Box():
            values = flat if np.issubdtype(space.dtype, np.floating) else flat.round()
            return values.reshape(space.shape).clip(space.low, space.high).astype(space.dtype)
        case spaces.Discrete():
            return int(space.start) + flat.argmax()
        case spaces.MultiDiscrete():
            choices = [one_hot.argmax() for one_hot in np.split(flat, space.nvec.cumsum()[:-1])]
            return (np.reshape(choices, space.shape) + space.start).astype(space.dtype)
        case spaces.MultiBinary():
            return (flat.reshape(space.shape) > 0.5).astype(space.dtype)
        case spaces.Text():
            codes = flat.round().clip(0, len(space.character_set)).astype(np.int32)
            return spaces.unflatten(space, codes).ljust(space.min_length, space.character_list[0])
        case spaces.OneOf():
            index = int(flat[0].round().clip(0, len(space) - 1))
            return index, nearest_member(space[index], flat[1:][: spaces.flatdim(space[index])])
        case spaces.Dict():
            members = nearest_member(spaces.Tuple(space.values()), flat)
            return dict(zip(space, members, strict=True))
    assert isinstance(space, spaces.Tuple)
    stops = np.cumsum([spaces.flatdim(part) for part in space], dtype=int)
    return tuple(map(nearest_member, space, np.split(flat, stops[:-1])))


def _bound(values: np.ndarray) -> Any:
    """One number where all are the same. JSON has no infinity, so that is text."""
    plain = values.astype(object)
    plain[values == np.inf], plain[values == -np.inf] = "inf", "-inf"
    return plain.flat[0] if len(np.unique(values)) == 1 else plain.tolist()
