"""Units as plain dicts, for users who stage or inspect a battle."""

from typing import Any

import numpy as np

from .spawning import face_opponents
from .tables import BORDER, MAP_SIZE, Scenario, UnitType
from .units import AIR, HEAL, NOBODY

Armies = dict[str, list[dict[str, Any]]]  # "allies" and "enemies", each in index order

_SETTABLE = ("x", "y", "health", "shield", "energy", "cooldown")


def describe(units: np.ndarray, scenario: Scenario) -> Armies:
    fields = [*_SETTABLE, "health_max", "shield_max"]
    kinds = scenario.allies + scenario.enemies
    described = [
        {"type": kind.name, **dict(zip(fields, values, strict=True))}
        for kind, values in zip(kinds, units[fields].tolist(), strict=True)
    ]
    for unit in described:
        unit["cooldown"] = max(unit["cooldown"], 0.0)
    n_agents = len(scenario.allies)
    return {"allies": described[:n_agents], "enemies": described[n_agents:]}


def stage(opening: np.ndarray, armies: Armies, scenario: Scenario) -> np.ndarray:
    """The `opening` units, with their orders, changed as `armies` says."""
    units = opening.copy()
    for side, kinds, records in (
        ("allies", scenario.allies, units[: len(scenario.allies)]),
        ("enemies", scenario.enemies, units[len(scenario.allies) :]),
    ):
        given = armies.get(side, [])
        if len(given) != len(kinds):
            raise ValueError(f"{scenario.name} has {len(kinds)} {side}, got {len(given)}.")
        for index, (record, kind, unit) in enumerate(zip(records, kinds, given, strict=True)):
            _apply(record, kind, unit, f"{side}[{index}]")
    units["alive"] = units["health"] > 0
    # A shield that is not full was hit just now, as far as anyone can tell.
    units["since_hurt"][units["shield"] < units["shield_max"]] = 0
    face_opponents(units)
    _halt_arrivals(units[len(scenario.allies) :])
    _engage(units[len(scenario.allies) :], units[: len(scenario.allies)])
    return units


def _halt_arrivals(enemies: np.ndarray) -> None:
    """An enemy that stands on any of its army's goals is taken to have arrived."""
    column = enemies[:, None]
    away = np.hypot(column["x"] - enemies["goal_x"], column["y"] - enemies["goal_y"])
    enemies["has_goal"] &= away.min(axis=1) > enemies["radius"]


def _engage(enemies: np.ndarray, allies: np.ndarray) -> None:
    """An enemy with allies in reach is taken to be fighting the nearest already."""
    column = enemies[:, None]
    gaps = np.hypot(column["x"] - allies["x"], column["y"] - allies["y"])
    gaps -= column["radius"] + allies["radius"]  # (enemy, ally)
    can_hit = allies["alive"] & (column["hits_air"] | (allies["layer"] != AIR))
    in_reach = can_hit & (gaps <= column["range"]) & (column["weapon"] != HEAL)
    nearest = np.where(in_reach, gaps, np.inf).argmin(axis=1)
    enemies["target"] = np.where(in_reach.any(axis=1), nearest, NOBODY)


def _apply(record: np.void, kind: UnitType, unit: dict[str, Any], label: str) -> None:
    fixed = {"type": kind.name, "health_max": kind.health_max, "shield_max": kind.shield_max}
    for key, value in unit.items():
        if key in _SETTABLE:
            if not 0 <= value < np.inf:
                raise ValueError(f"{label} needs a finite {key} of 0 or more, got {value}.")
            record[key] = value
        elif key not in fixed:
            raise ValueError(f"{label} has the unknown key {key!r}; use {[*_SETTABLE, *fixed]}.")
        elif value != fixed[key]:
            raise ValueError(f"{label} must have {key} {fixed[key]!r} on this map, got {value!r}.")
    if record["health"] > kind.health_max or record["shield"] > kind.shield_max:
        raise ValueError(f"{label} has more health or shield than a {kind.name} can.")
    is_inside = all(BORDER <= record[axis] <= MAP_SIZE - BORDER for axis in "xy")
    if record["health"] > 0 and not is_inside:
        raise ValueError(f"{label} must have x and y from {BORDER} to {MAP_SIZE - BORDER}.")
