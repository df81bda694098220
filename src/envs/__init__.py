"""The environments, and what can be known about one without starting it."""

from collections.abc import Callable
from contextlib import closing
from typing import Any

from ..components.entity_layout import EntityLayout
from ..utils.errors import UsageError, unknown_choice
from .game_install import check_game, shows_sign_of_game
from .gymma.args import parse_gymma_args
from .gymma.foraging_keys import foraging_layout
from .multiagentenv import MultiAgentEnv
from .packages import blaming_env_args
from .sc2sim import RULES_VERSION
from .sc2sim.tables import map_names, scenario
from .smac_args import parse_simulator_args, parse_smac_args
from .smac_layout import smac_layout


def _build_game(
    *, common_reward: bool = True, reward_scalarisation: str = "sum", **env_args: Any
) -> MultiAgentEnv:
    from .starcraft import StarCraftEnv

    _require_common_reward(common_reward)
    return StarCraftEnv(parse_smac_args(env_args))


def _build_simulator(
    *, common_reward: bool = True, reward_scalarisation: str = "sum", **env_args: Any
) -> MultiAgentEnv:
    from .sc2sim.env import SimulatorEnv

    _require_common_reward(common_reward)
    return SimulatorEnv(parse_simulator_args(env_args))


def _build_gymma(
    *, common_reward: bool = True, reward_scalarisation: str = "sum", **env_args: Any
) -> MultiAgentEnv:
    from .gymma.tasks import build_gymma

    return build_gymma(parse_gymma_args(env_args), common_reward, reward_scalarisation)


def _require_common_reward(common_reward: bool) -> None:
    if not common_reward:
        raise UsageError("SMAC pays one reward to the whole team: set common_reward=True.")


REGISTRY: dict[str, Callable[..., MultiAgentEnv]] = {
    "gymma": _build_gymma,
    "sc2": _build_game,
    "sc2sim": _build_simulator,
}


def resolve_env(env: str, env_args: dict[str, Any], sc2_fallback: bool) -> str:
    """The environment that a run will use, once its `env_args` and its install are checked.

    "sc2" becomes "sc2sim" if `sc2_fallback` is on and the machine shows no sign of the game.
    """
    if env not in REGISTRY:
        raise unknown_choice("environment", env, REGISTRY)
    if env == "sc2" and sc2_fallback and not shows_sign_of_game():
        env = "sc2sim"
    if env == "sc2":
        check_game(parse_smac_args(env_args).map_name)
    elif env == "sc2sim":
        scenario(parse_simulator_args(env_args).map_name)
    elif env == "gymma":
        with closing(REGISTRY[env](**env_args)) as trial, blaming_env_args(env):
            trial.reset()
    return env


def entity_layout(env: str, env_args: dict[str, Any]) -> EntityLayout | None:
    """The structure of an observation, or None for an unknown environment or map."""
    if env == "gymma":
        return foraging_layout(parse_gymma_args(env_args))
    if env not in ("sc2", "sc2sim"):
        return None
    args = parse_smac_args(env_args)
    return smac_layout(scenario(args.map_name), args) if args.map_name in map_names() else None


def rules_version(env: str) -> int | None:
    """The version of the simulator's rules, or None for any other environment."""
    return RULES_VERSION if env == "sc2sim" else None
