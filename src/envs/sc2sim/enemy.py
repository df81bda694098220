"""How the game's computer player picks targets. With none, its units walk on to their goal."""

import math

import numpy as np

from .jit import kernel
from .units import HEAL, NOBODY, Unit, can_target, distance, gap, set_target

SCAN_PERIOD = 8  # loops between a unit's looks for a target
FIRST_SCAN = (5, 9)  # the range of loops in which its first look falls
BACKSWING = 6  # loops after a shot before it will march on
HELP_RADIUS = 4.0
HELP_PERIOD = 32  # loops between one unit's calls for help
LEASH = 21.0  # a chase ends at this distance
HEAL_MIN_ENERGY = 5.0  # to start on a new patient


@kernel
def choose_target(units: np.ndarray, index: int, n_agents: int) -> None:
    """Called in every loop. A unit looks when its scan is due, and at once if it has just lost
    its target, is hit or is called for help."""
    unit = units[index]
    is_due = unit.scan_in == 0
    unit.scan_in = SCAN_PERIOD - 1 if is_due else unit.scan_in - 1
    unit.since_call += 1
    has_lost_target = unit.target != NOBODY and units[unit.target].health <= 0
    if unit.wound_up or not (is_due or has_lost_target or unit.provoker != NOBODY):
        return
    if unit.weapon == HEAL:
        target = _choose_patient(units, unit, n_agents)
    else:
        target = _choose_victim(units, index, n_agents)
    if target != NOBODY or (is_due and unit.cooldown <= max(unit.period - BACKSWING, 0.0)):
        set_target(unit, target)
    unit.provoker = NOBODY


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
def _choose_victim(units: np.ndarray, chooser: int, n_agents: int) -> int:
    """Prefer an ally in reach, then one that attacks the chooser, then the present target, then
    one that fights at all, then the nearest. Beyond its scan range, a unit knows only of its
    target and its provoker."""
    unit = units[chooser]
    best, best_rank = NOBODY, (False, False, False, False, -math.inf)
    for index in range(n_agents):
        ally = units[index]
        away = gap(unit, ally)
        is_pursued = unit.speed > 0 and index in (unit.target, unit.provoker) and away <= LEASH
        if can_target(unit, ally) and (is_pursued or away <= unit.scan_range):
            in_reach = away <= unit.range
            is_attacker = ally.engaged and ally.target == chooser
            is_kept = in_reach and index == unit.target
            rank = (in_reach, is_attacker, is_kept, ally.engaged, -away)
            if rank > best_rank:
                best, best_rank = index, rank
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
