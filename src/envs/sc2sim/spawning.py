"""Where the armies stand when a battle starts, and the enemy's opening order."""

import math
from functools import cache
from itertools import product

import numpy as np

from .movement import ALLOWED_OVERLAP
from .tables import MAP_SIZE, Scenario, Squad, unit_type
from .terrain import passable_cells
from .units import GROUND, new_units

# Offsets on a square lattice, nearest first, and then anticlockwise from the south.
_SPIRAL = sorted(
    product(range(-10, 11), repeat=2),
    key=lambda step: (step[0] ** 2 + step[1] ** 2, math.atan2(step[0], -step[1]) % math.tau),
)


def spawn(scenario: Scenario, rng: np.random.Generator) -> np.ndarray:
    """Both armies in place, the enemy with its order. Enemies of a squad are numbered at random."""
    units = _formation(scenario).copy()
    start = n_agents = sum(squad.size for squad in scenario.ally_squads)
    for squad in scenario.enemy_squads:
        members = units[start : start + squad.size]
        order = rng.permutation(squad.size)
        members["x"], members["y"] = members["x"][order], members["y"][order]
        start += squad.size
    if scenario.goal:
        first, last = np.array(scenario.goal[0]), np.array(scenario.goal[-1])
        _order_march(units[n_agents:], first + rng.random() * (last - first), scenario.terrain)
    return units


def _order_march(enemies: np.ndarray, goal: np.ndarray, terrain: str) -> None:
    """A group keeps its shape: each unit's goal is as far from `goal` as it is from the centre."""
    x = goal[0] + enemies["x"] - enemies["x"].sum() / len(enemies)
    y = goal[1] + enemies["y"] - enemies["y"].sum() / len(enemies)
    on_ground = passable_cells(terrain)[GROUND, y.astype(int), x.astype(int)]
    enemies["goal_x"] = np.where(on_ground, x, goal[0])
    enemies["goal_y"] = np.where(on_ground, y, goal[1])
    enemies["has_goal"] = True


@cache
def _formation(scenario: Scenario) -> np.ndarray:
    allies, names = _place_army(scenario.ally_squads, True, scenario.terrain)
    enemies, _ = _place_army(scenario.enemy_squads, False, scenario.terrain)
    if scenario.hunts:
        enemies["scan_range"] = math.inf
    # SMAC numbers the agents by type, then x, then y.
    allies = allies[np.lexsort((allies["y"], allies["x"], names))]
    units = np.concatenate([allies, enemies], dtype=allies.dtype)
    face_opponents(units)
    return units


def face_opponents(units: np.ndarray) -> None:
    """Turn each unit to the nearest living opponent."""
    position = units["x"] + 1j * units["y"]
    offsets = position[None, :] - position[:, None]  # (unit, other)
    is_opponent = (units["is_ally"][None, :] != units["is_ally"][:, None]) & units["alive"]
    nearest = np.where(is_opponent, abs(offsets), np.inf).argmin(axis=1)
    units["facing"] = np.angle(position[nearest] - position)


def _place_army(
    squads: tuple[Squad, ...], is_ally: bool, terrain: str
) -> tuple[np.ndarray, list[str]]:
    """Give each unit in turn the free spot that is nearest to its squad's point."""
    members = [squad for squad in squads for _ in range(squad.size)]
    names = [squad.type_name for squad in members]
    army = new_units([unit_type(name, is_ally) for name in names], is_ally)
    for index, (unit, squad) in enumerate(zip(army, members, strict=True)):
        spacing = 2 * unit["radius"] - ALLOWED_OVERLAP
        spots = ((squad.x + dx * spacing, squad.y + dy * spacing) for dx, dy in _SPIRAL)
        unit["x"], unit["y"] = next(
            (x, y) for x, y in spots if _has_room(unit, x, y, army[:index], terrain)
        )
    return army, names


def _has_room(unit: np.void, x: float, y: float, placed: np.ndarray, terrain: str) -> bool:
    radius = unit["radius"]
    if not (radius <= x < MAP_SIZE - radius and radius <= y < MAP_SIZE - radius):
        return False
    rows = slice(int(y - radius), int(y + radius) + 1)
    columns = slice(int(x - radius), int(x + radius) + 1)
    others = placed[placed["layer"] == unit["layer"]]
    gaps = np.hypot(others["x"] - x, others["y"] - y) - others["radius"] - radius
    return bool(
        passable_cells(terrain)[unit["layer"], rows, columns].all()
        and (gaps >= -ALLOWED_OVERLAP - 1e-9).all()
    )
