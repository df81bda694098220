"""What a Level-Based Foraging key says, read without importing lbforaging."""

import re
from functools import partial
from typing import Any

from ...components.entity_layout import ALLY, NO_TARGET, EntityGroup, EntityLayout
from .args import parse_gymma_args

_KEY = re.compile(
    r"(lbforaging:)?Foraging(-(?P<sight>[1-9]\d*)s)?-(?P<size>[1-9]\d*)x(?P=size)"
    r"-(?P<players>[1-9]\d*)p-(?P<foods>[1-9]\d*)f(?P<coop>-coop)?(?P<ind>-ind)?(?P<pen>-pen)?-v3"
)
_N_ACTIONS = 6
_FEATURES = ("row", "column", "level")


def is_foraging_key(key: str) -> bool:
    return bool(_KEY.fullmatch(key))


def foraging_settings(key: str) -> dict[str, Any]:
    """The constructor's arguments: lbforaging's own for the keys that it registers."""
    parts = _KEY.fullmatch(key)
    assert parts, key
    size = int(parts["size"])
    return {
        "players": int(parts["players"]),
        "min_player_level": 1,
        "max_player_level": 2,
        "field_size": (size, size),
        "min_food_level": 1,
        "max_food_level": 1 if parts["ind"] else None,
        "max_num_food": int(parts["foods"]),
        "sight": int(parts["sight"] or size),
        "max_episode_steps": 50,
        "force_coop": bool(parts["coop"]),
        "grid_observation": False,
        "penalty": 0.1 if parts["pen"] else 0.0,
    }


def foraging_layout(env_args: dict[str, Any]) -> EntityLayout | None:
    """Foods, then the observer, then its allies. None for other tasks and for grid observations.

    Whatever is in sight fills a group's first rows, so a row does not follow one entity.
    """
    args = parse_gymma_args(env_args)
    if not is_foraging_key(args.key):
        return None
    settings = foraging_settings(args.key) | (args.model_extra or {})
    if settings["grid_observation"]:
        return None
    player = _FEATURES if settings.get("observe_agent_levels", True) else _FEATURES[:2]
    own = settings["max_num_food"] * len(_FEATURES)
    rows = partial(EntityGroup, measured_from=(own, own + 1))
    foods = rows("food", 0, settings["max_num_food"], _FEATURES)
    allies = rows(ALLY, own + len(player), settings["players"] - 1, player)
    no_targets = ((NO_TARGET,) * _N_ACTIONS,) * settings["players"]
    return EntityLayout(allies.stop, (foods, allies), no_targets)
