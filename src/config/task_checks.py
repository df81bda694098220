"""Whether a config suits its task, its budget and this machine."""

from typing import Any

from .. import envs
from ..envs.absent import NO_ENV
from ..experiment.compatibility import SET_BY_TASK
from ..utils.errors import UsageError
from ..utils.settings import Settings
from .host_settings import HostSettings
from .keys import read_values
from .layers import Layer, merge
from .memory import check_memory
from .registries import CHOICES, registry, users_own


def too_short_to_learn(host: HostSettings, settings: list[Settings], first_step: int) -> list[str]:
    n_steps, warmup = host.t_max - first_step, read_values(settings).get("warmup_steps", 0)
    if host.evaluate or host.save_replay:
        return []
    if host.data:
        is_idle = not host.offline_rounds and n_steps <= 0
        return ["This run will learn nothing. Raise offline_rounds or t_max."] * is_idle
    if first_step and n_steps <= 0:
        cause = f"Its checkpoint is of step {first_step:,}, and t_max={host.t_max} counts those too"
    elif warmup > n_steps:
        cause = f"It needs warmup_steps={warmup} to begin, and t_max leaves it {n_steps:,} steps"
    else:
        return []
    return [f"This run will learn nothing, or next to nothing. {cause}. Raise t_max."]


def check_task(config: dict[str, Any], parts: list[Any], settings: list[Settings]) -> list[str]:
    """Whether the environment suits the algorithm and the machine. Returns notices."""
    env, env_args = config["env"], config["env_args"]
    needs_layout = any(getattr(part, "needs_entity_layout", False) for part in parts)
    logged_layout = env == NO_ENV and "has_layout" in env_args
    if needs_layout and not (logged_layout or envs.entity_layout(env, env_args)):
        raise UsageError(
            f"agent={config['agent']} needs to know which columns of an observation describe which "
            f"entity, and this {env} task declares no entity layout. Use agent=rnn or amrl.",
            ["agent"],
        )
    task = envs.measure_task(env, env_args, config["common_reward"], config["reward_scalarisation"])
    if task.action_parts > 1:
        _require_parts_taken(config, task.action_parts)
    notices = check_memory(read_values(settings), task, config.get("data_steps", 0))
    for key, value in merge(part.derived_values(task) for part in settings).items():
        if config[key] is None:
            config |= {key: value, SET_BY_TASK: sorted({*config.get(SET_BY_TASK, ()), key})}
    for method in ("render", "save_replay"):
        if config[method]:
            envs.require_ability(env, env_args, method)
    if version := envs.rules_version(env):
        config["simulator_version"] = version
        notices.append(
            f"Its figures are the simulator's (rules version {version}), not the game's."
        )
    return notices


def _require_parts_taken(config: dict[str, Any], n_parts: int) -> None:
    chosen = (registry(CHOICES[key])[config[key]] for key in ("learner", "mac"))
    if not all(getattr(part, "takes_action_parts", False) for part in chosen):
        raise UsageError(
            f"This task's actions have {n_parts} parts, and {config['name']} can only choose one "
            "action from a list. These can take them: mact, mact_paper, marie, mappo_entity, bc, "
            "mappo_tuned, mappo, ippo, maa2c and ia2c."
        )


def keep_task_units_for_own_parts(config: dict[str, Any], layers: list[Layer]) -> list[str]:
    """They may count on those, so they inherit `calibrate_units` from no shipped file."""
    setter = [layer for layer in layers if "calibrate_units" in layer.values][-1]
    own = users_own(config, ["runner", "learner", "mac", "tokenizer", "world_model"])
    if not (own and config["calibrate_units"] and setter.is_shipped):
        return []
    config["calibrate_units"] = False
    if envs.scales_its_rewards(config["env"], config["env_args"]):
        return []
    return [
        f"Your own {' and '.join(own)} will see the task's own units. For results that do not "
        "depend on those, set calibrate_units=True."
    ]
