"""How the game's computer player picks targets. With none, its units walk on to their goal."""

import math

import numpy as np

from .jit import kernel
from .units import HEAL, NOBODY, Unit, can_target, distance, gap, set_target

THREAT_MEMORY = 4  # loops for which an ally still counts as attacking after it has stopped
HELP_RADIUS = 4.0
HELP_PERIOD = 32  # loops between one unit's calls for help
LEASH = 21.0  # a chase ends at this distance
HEAL_MIN_ENERGY = 5.0  # to start on a new patient


@kernel
def choose_target(units: np.ndarray, index: int, n_agents: int) -> None:
    unit = units[index]
    if unit.weapon == HEAL:
        set_target(unit, _choose_patient(units, unit, n_agents))
    elif not unit.wound_up:
        set_target(unit, _choose_victim(units, unit, n_agents))


@kernel
def call_for_help(units: np.ndarray, victim: Unit, attacker: int) -> None:
    """A hit shows the attacker to its victim, and now and then to the victim's friends."""
    victim.provoker = attacker
    if victim.since_call >= HELP_PERIOD:
        victim.since_call = 0
        for index in range(len(units)):
            if not units[index].is_ally and gap(victim, units[index]) <= HELP_RADIUS:
                units[index].provoker = attacker


@kernel
def _choose_victim(units: np.ndarray, unit: Unit, n_agents: int) -> int:
    """Attacking allies come first, then the present target if in reach, then the nearest."""
    best, best_is_threat, best_gap = NOBODY, False, math.inf
    for index in range(n_agents):
        ally = units[index]
        if not can_target(unit, ally):
            continue
        away = gap(unit, ally)
        is_known = unit.speed > 0 and (index == unit.target or index == unit.provoker)
        if away > (LEASH if is_known else unit.scan_range):
            continue
        if index == unit.target and away <= unit.range:
            away = -math.inf
        is_threat = ally.since_threat <= THREAT_MEMORY
        if is_threat > best_is_threat or (is_threat == best_is_threat and away < best_gap):
            best, best_is_threat, best_gap = index, is_threat, away
    unit.provoker = NOBODY
    return best


@kernel
def _choose_patient(units: np.ndarray, unit: Unit, n_agents: int) -> int:
    """Finish the present patient, then take the worst hurt, and of those the nearest."""
    if unit.target != NOBODY and _needs_healing(unit, units[unit.target]):
        return unit.target
    best, best_rank = NOBODY, (1.0, 0.0)
    if unit.energy >= HEAL_MIN_ENERGY:
        for index in range(n_agents, len(units)):
            friend = units[index]
            rank = (friend.health / friend.health_max, distance(unit, friend))
            if _needs_healing(unit, friend) and rank < best_rank:
                best, best_rank = index, rank
    return best


@kernel
def _needs_healing(unit: Unit, friend: Unit) -> bool:
    return (
        can_target(unit, friend)
        and friend.health < friend.health_max
        and gap(unit, friend) <= unit.scan_range
    )
