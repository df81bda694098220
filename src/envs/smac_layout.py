"""The columns of SMAC's observation, which are the same on the game and on the simulator."""

from ..components.entity_layout import NO_TARGET, EntityGroup, EntityLayout
from .sc2sim.tables import Scenario, UnitType
from .smac_actions import DIRECTIONS, FIRST_TARGET
from .smac_args import SmacArgs

_POSITION = ("distance", "dx", "dy")
_PATHING_COLUMNS = 8
_HEIGHT_COLUMNS = 9
_TIMESTEP_COLUMNS = 2  # smac pads with a zero, then appends the time


def smac_layout(scenario: Scenario, args: SmacArgs) -> EntityLayout:
    allies, enemies = scenario.allies, scenario.enemies
    n_actions = FIRST_TARGET + len(enemies)
    types = _one_hot("type", len(scenario.ally_types))
    last_action = _one_hot("last_action", n_actions * args.obs_last_action)

    enemy_group = EntityGroup(
        "enemy",
        start=len(DIRECTIONS)
        + _PATHING_COLUMNS * args.obs_pathing_grid
        + _HEIGHT_COLUMNS * args.obs_terrain_height,
        count=len(enemies),
        features=("attackable", *_POSITION, *_vitals(enemies, args.obs_all_health), *types),
    )
    ally_group = EntityGroup(
        "ally",
        start=enemy_group.stop,
        count=len(allies) - 1,
        features=(
            "visible",
            *_POSITION,
            *_vitals(allies, args.obs_all_health),
            *types,
            *last_action,
        ),
    )
    own = (*_vitals(allies, args.obs_all_health or args.obs_own_health), *types)
    return EntityLayout(
        obs_size=ally_group.stop + len(own) + _TIMESTEP_COLUMNS * args.obs_timestep_number,
        groups=(enemy_group, ally_group),
        action_targets=tuple(
            (NO_TARGET,) * FIRST_TARGET + _targets(agent, allies, len(enemies))
            for agent in range(len(allies))
        ),
    )


def _one_hot(name: str, width: int) -> tuple[str, ...]:
    return tuple(f"{name}_{index}" for index in range(width))


def _vitals(army: list[UnitType], shown: bool) -> tuple[str, ...]:
    if not shown:
        return ()
    return ("health", "shield") if army[0].shield_max else ("health",)


def _targets(agent: int, allies: list[UnitType], n_enemies: int) -> tuple[int, ...]:
    """The entity that each of an agent's targeted actions is aimed at."""
    if allies[agent].weapon != "heal":
        return tuple(range(n_enemies))
    # The ally rows skip the observer.
    others = [ally for ally in range(len(allies)) if ally != agent]
    return tuple(
        n_enemies + others.index(ally) if ally in others else NO_TARGET for ally in range(n_enemies)
    )
