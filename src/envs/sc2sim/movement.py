"""Walking, turning, and the way units steer round and push each other."""

import math

import numpy as np

from .jit import kernel
from .terrain import is_passable, keep_off_walls
from .units import Unit, length

# Bodies may overlap by this much: marines of radius 0.375 spawn and march 0.6875 apart.
ALLOWED_OVERLAP = 0.0625
HEAD_ON = math.radians(120)  # between the headings of two walkers
KEEP_RIGHT = 0.1  # radians by which the way round on the left must be shorter
LOOK_AHEAD = 0.5  # the gap at which a unit starts to steer round another


@kernel
def turn_towards(unit: Unit, dx: float, dy: float) -> None:
    """Turn for one loop."""
    angle = _wrapped(math.atan2(dy, dx) - unit.facing)
    unit.facing = _wrapped(unit.facing + min(max(angle, -unit.turn_rate), unit.turn_rate))
    unit.has_turned = abs(angle) <= unit.turn_rate


@kernel
def walk(units: np.ndarray, index: int, x: float, y: float, passable: np.ndarray) -> None:
    """Move towards (x, y) for one loop. Turning does not hold a walker up."""
    unit = units[index]
    remaining = length(x - unit.x, y - unit.y)
    unit.pace = min(unit.pace + unit.acceleration, unit.speed, remaining)
    if unit.pace == 0:
        return
    dx, dy = _steer(units, index, (x - unit.x) / remaining, (y - unit.y) / remaining, remaining)
    turn_towards(unit, dx, dy)
    _shift(unit, dx * unit.pace, dy * unit.pace, passable)


@kernel
def separate(units: np.ndarray, passable: np.ndarray) -> None:
    """Push overlapping units apart. Only units of one layer collide."""
    for index in range(len(units)):
        unit = units[index]
        if not unit.alive:
            continue
        for other_index in range(index):
            other = units[other_index]
            dx, dy = unit.x - other.x, unit.y - other.y
            contact = unit.radius + other.radius - ALLOWED_OVERLAP
            if dx * dx + dy * dy < contact * contact and other.alive and other.layer == unit.layer:
                _push_apart(unit, other, contact, passable)


@kernel
def _push_apart(unit: Unit, other: Unit, contact: float, passable: np.ndarray) -> None:
    apart = length(unit.x - other.x, unit.y - other.y)
    dx, dy = ((unit.x - other.x) / apart, (unit.y - other.y) / apart) if apart else (1.0, 0.0)
    unit_yields, other_yields = _yields_to(unit, other), _yields_to(other, unit)
    share = 0.5 if unit_yields == other_yields else 1.0 * unit_yields
    push, other_push = (contact - apart) * share, (contact - apart) * (share - 1)
    _shift(unit, dx * push, dy * push, passable)
    _shift(other, dx * other_push, dy * other_push, passable)


@kernel
def _yields_to(unit: Unit, other: Unit) -> bool:
    """A walker is stopped by anyone. A unit that stands makes way only for friends, when idle."""
    if unit.pace > 0:
        return other.pace > 0 or other.engaged or other.is_ally != unit.is_ally
    return not unit.engaged and other.is_ally == unit.is_ally


@kernel
def _steer(
    units: np.ndarray, index: int, dx: float, dy: float, remaining: float
) -> tuple[float, float]:
    """The direction closest to (dx, dy) that passes the units standing in the way."""
    left = _detour(units, index, dx, dy, remaining, 1.0)
    if left == 0:
        return dx, dy
    right = _detour(units, index, dx, dy, remaining, -1.0)
    heading = math.atan2(dy, dx)
    # Counting the turn from its present facing too keeps a unit on the side it has chosen.
    lean = _wrapped(units[index].facing - heading)
    goes_left = left + abs(left - lean) < right + abs(right + lean) - KEEP_RIGHT
    angle = left if goes_left else -right
    if abs(angle) > math.pi:
        return dx, dy
    return math.cos(heading + angle), math.sin(heading + angle)


@kernel
def _detour(
    units: np.ndarray, index: int, dx: float, dy: float, remaining: float, side: float
) -> float:
    """How far to turn to one side (1 is left) to clear every obstacle close by."""
    unit = units[index]
    angle, widened = 0.0, True
    while widened and angle <= math.pi:
        widened = False
        for other_index in range(len(units)):
            other = units[other_index]
            to_x, to_y = other.x - unit.x, other.y - unit.y
            contact = unit.radius + other.radius
            if to_x * to_x + to_y * to_y > min(contact + LOOK_AHEAD, remaining + contact) ** 2:
                continue
            if other_index == unit.target or not _is_obstacle(other, unit):
                continue
            bearing = side * math.atan2(dx * to_y - dy * to_x, dx * to_x + dy * to_y)
            half_width = math.asin(min(contact / length(to_x, to_y), 1.0))
            clearing = half_width + _wrapped(bearing - angle)
            if 1e-6 < clearing < 2 * half_width:
                angle, widened = angle + clearing, True
    return angle


@kernel
def _is_obstacle(other: Unit, unit: Unit) -> bool:
    """Units steer round friends who stand fighting or come head-on. Opponents just block."""
    if not other.alive or other.layer != unit.layer or other.is_ally != unit.is_ally:
        return False
    if other.pace > 0:
        return abs(_wrapped(other.facing - unit.facing)) > HEAD_ON
    return other.engaged


@kernel
def _shift(unit: Unit, dx: float, dy: float, passable: np.ndarray) -> None:
    if unit.speed > 0 and is_passable(passable, unit.layer, unit.x + dx, unit.y + dy):
        unit.x += dx
        unit.y += dy
        keep_off_walls(unit, passable)


@kernel
def _wrapped(angle: float) -> float:
    """The same angle, between -π and π."""
    return angle - math.tau * math.floor(angle / math.tau + 0.5)
