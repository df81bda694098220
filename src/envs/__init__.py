"""The environments, and what can be known about one without starting it."""

from collections.abc import Callable
from contextlib import closing
from functools import partial
from typing import Any

import numpy as np

from ..components.entity_layout import EntityLayout
from ..utils.errors import UsageError, unknown_choice
from ..utils.settings import TaskSize
from .absent import NO_ENV, AbsentEnv
from .env_args import EnvArgs, converted
from .gymma.args import GymmaArgs, blaming_if_benchmark, parse_gymma_args
from .gymma.layouts import gymma_layout
from .multiagentenv import FIRST_BATCH_STEPS, MultiAgentEnv
from .packages import require_parameters
from .pettingzoo.args import PettingZooArgs
from .pettingzoo.keys import SUPPLIED, MakeTask, lasting_key, short_name
from .sc2sim import RULES_VERSION
from .sc2sim.map_file import chosen_scenario, stored_form
from .sc2sim.tables import map_names, scenario
from .smac.args import SimulatorArgs, SmacArgs, parse_simulator_args, parse_smac_args
from .smac.game_install import check_game, shows_sign_of_game
from .smac.layout import smac_layout
from .smac.smaclite import SmacliteArgs, SmacliteEnv, smaclite_layout
from .smac.smacv2 import Smacv2Env, smacv2_layout
from .smac.smacv2_args import Smacv2Args
from .smac.starcraft import StarCraftEnv
from .smax.env import SmaxArgs, SmaxEnv, smax_layout

BATTLES = ("sc2", "sc2sim", "sc2v2", "smaclite", "smax")


def _build_gymma(
    *, common_reward: bool = True, reward_scalarisation: str = "sum", **env_args: Any
) -> MultiAgentEnv:
    from .gymma.tasks import build_gymma

    return build_gymma(parse_gymma_args(env_args), common_reward, reward_scalarisation)


def _build_pettingzoo(
    supplied: dict[str, MakeTask],
    /,
    *,
    common_reward: bool = True,
    reward_scalarisation: str = "sum",
    **env_args: Any,
) -> MultiAgentEnv:
    from .pettingzoo.tasks import build_pettingzoo

    return build_pettingzoo(supplied, env_args, common_reward, reward_scalarisation)


def _pettingzoo_layout(env_args: dict[str, Any]) -> EntityLayout | None:
    trial: Any = REGISTRY["pettingzoo"](**env_args | {"seed": 0})
    with closing(trial):
        return trial.spaces.layout


def _build_battle(
    build: Callable[[dict[str, Any]], MultiAgentEnv],
    /,
    *,
    common_reward: bool = True,
    reward_scalarisation: str = "sum",
    **env_args: Any,
) -> MultiAgentEnv:
    if not common_reward:
        raise UsageError(
            "SMAC pays one reward to the whole team: set common_reward=True.", ["common_reward"]
        )
    return build(env_args)


def _game(env_args: dict[str, Any]) -> MultiAgentEnv:
    args = parse_smac_args(env_args)
    check_game(args.map_name)
    return StarCraftEnv(args)


def _simulator(env_args: dict[str, Any]) -> MultiAgentEnv:
    from .sc2sim.env import SimulatorEnv

    return SimulatorEnv(parse_simulator_args(env_args))


def _smac_layout(env_args: dict[str, Any]) -> EntityLayout | None:
    args = parse_smac_args(env_args)
    return smac_layout(scenario(args.map_name), args) if args.map_name in map_names() else None


def _simulator_layout(env_args: dict[str, Any]) -> EntityLayout | None:
    args = parse_simulator_args(env_args)
    is_known = args.is_own_battle or args.map_name in map_names()
    return smac_layout(chosen_scenario(args), args) if is_known else None


def _without_map_file(env_args: dict[str, Any]) -> dict[str, Any]:
    """The battle takes the place of its file."""
    kept = {key: value for key, value in env_args.items() if key != "map_file"}
    if env_args.get("map_file") is None:
        return kept
    battle = chosen_scenario(parse_simulator_args(env_args))
    return kept | {"map_name": battle.name, "battle": stored_form(battle)}


# An adapter imports its package only when it is built.
REGISTRY: dict[str, Callable[..., MultiAgentEnv]] = {
    "gymma": _build_gymma,
    NO_ENV: AbsentEnv,
    "pettingzoo": partial(_build_pettingzoo, SUPPLIED),  # an argument, so that workers get it
    "sc2": partial(_build_battle, _game),
    "sc2sim": partial(_build_battle, _simulator),
    "sc2v2": partial(_build_battle, Smacv2Env),
    "smaclite": partial(_build_battle, SmacliteEnv),
    "smax": partial(_build_battle, SmaxEnv),
}

ARGS: dict[str, type[EnvArgs]] = {
    "gymma": GymmaArgs,
    "pettingzoo": PettingZooArgs,
    "sc2": SmacArgs,
    "sc2sim": SimulatorArgs,
    "sc2v2": Smacv2Args,
    "smaclite": SmacliteArgs,
    "smax": SmaxArgs,
}

LAYOUTS: dict[str, Callable[[dict[str, Any]], EntityLayout | None]] = {
    "gymma": gymma_layout,
    "pettingzoo": _pettingzoo_layout,
    "sc2": _smac_layout,
    "sc2sim": _simulator_layout,
    "sc2v2": smacv2_layout,
    "smaclite": smaclite_layout,
    "smax": smax_layout,
}


def lasting_env_args(env: str, env_args: dict[str, Any]) -> dict[str, Any]:
    """The `env_args` to store for a new run: they mean the same from any working folder."""
    if env in ARGS:
        env_args = converted(ARGS[env], env_args)
    if env == "pettingzoo" and isinstance(env_args.get("key"), str):
        return env_args | {"key": lasting_key(env_args["key"])}
    return _without_map_file(env_args) if env == "sc2sim" else env_args


def task_name(env: str, env_args: dict[str, Any]) -> str:
    """What folders and titles call the task."""
    if env == NO_ENV:
        return str(env_args.get("name"))
    if env == "pettingzoo":
        return short_name(str(env_args.get("key")))
    return str(env_args.get("map_name") or env_args.get("key") or env)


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
        chosen_scenario(args := parse_simulator_args(env_args))
        if args.is_own_battle:  # only placing its armies shows that they fit
            REGISTRY[env](**env_args).reset()
    elif env == "gymma":
        with closing(REGISTRY[env](**env_args)) as trial, blaming_if_benchmark(env_args["key"]):
            _try_a_step(trial)
    elif env == "pettingzoo":
        with closing(REGISTRY[env](**env_args)) as trial:
            _try_a_step(trial)
    elif env in ("sc2v2", "smaclite", "smax"):
        REGISTRY[env](**env_args).close()
    else:
        require_parameters(REGISTRY[env], env_args.keys() - {"seed"})
    return env


def _try_a_step(trial: MultiAgentEnv) -> None:
    trial.reset()
    n_choosers = trial.n_agents * trial.get_env_info().get("action_parts", 1)
    trial.step(np.reshape(trial.get_avail_actions(), (n_choosers, -1)).argmax(1))


def measure_task(
    env: str, env_args: dict[str, Any], common_reward: bool, reward_scalarisation: str
) -> TaskSize:
    """Builds the environment, but starts no episode and so no game."""
    rewards = {"common_reward": common_reward, "reward_scalarisation": reward_scalarisation}
    with closing(REGISTRY[env](**{**env_args, "seed": 0, **rewards})) as trial:
        info = trial.get_env_info()
    if not getattr(trial, "length_is_known", True):
        info["episode_limit"] = FIRST_BATCH_STEPS
    sizes = (info.get(name, 1) for name in TaskSize._fields)
    return TaskSize(*(int(np.prod(size, dtype=object)) for size in sizes))


def require_ability(env: str, env_args: dict[str, Any], method: str) -> None:
    """Tries `render` or `save_replay` now, and not after hours."""
    if env not in ("gymma", "pettingzoo", "sc2", "sc2sim", "sc2v2", "smaclite", "smax"):
        return
    with closing(REGISTRY[env](**env_args | {"seed": 0})) as trial:
        if isinstance(trial, StarCraftEnv):  # it is too slow to start
            trial.require_ability(method)
            return
        trial.reset()
        try:
            getattr(trial, method)()
        except UsageError as error:
            raise UsageError(str(error), [method]) from None
        except Exception as error:  # each window library fails in its own way
            reason = " ".join(f"{type(error).__name__}: {error}".split())
            raise UsageError(f"{env} cannot {method} on this machine. {reason}", [method]) from None


def entity_layout(env: str, env_args: dict[str, Any]) -> EntityLayout | None:
    """The structure of an observation, or None for an unknown environment or map."""
    return LAYOUTS[env](env_args) if env in LAYOUTS else None


def scales_its_features(env: str) -> bool:
    """SMAC and its kin keep observations and states within ±1, and give zero a meaning."""
    return env in BATTLES


def scales_its_rewards(env: str, env_args: dict[str, Any]) -> bool:
    """They also pay about 1 a step, unless they are told otherwise."""
    as_usual = env_args.get("reward_scale", True) and env_args.get("reward_scale_rate", 20) == 20
    return scales_its_features(env) and as_usual


def rules_version(env: str) -> int | None:
    """The version of the simulator's rules, or None for any other environment."""
    return RULES_VERSION if env == "sc2sim" else None
