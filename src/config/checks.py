"""Checks on the merged config, made before anything starts or any folder exists."""

import os
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from pydantic import TypeAdapter, ValidationError

from .. import envs
from ..experiment.checkpoints import find_checkpoint, inherited_settings
from ..experiment.compatibility import SET_BY_TASK
from ..experiment.folders import task_name
from ..utils.errors import UsageError
from .data_checks import settle_data
from .foreign_names import in_our_names
from .habits import pymarl_habits
from .host_settings import HostSettings
from .keys import check_keys
from .layers import Layer, merge, naming_sources, read_file
from .pymarl_keys import translate
from .registries import choose, chosen_parts
from .task_checks import check_task, keep_task_units_for_own_parts, too_short_to_learn
from .task_rules import has_rules, keys_set_by_rules, with_rules_applied, without_rules


class BuiltConfig(NamedTuple):
    config: dict[str, Any]
    notices: list[str]  # what the user must be told about it


def check_config(files: list[Layer], typed: Layer, allow_new_keys: bool) -> BuiltConfig:
    """The merged config, with each value converted to its declared type."""
    if has_rules(files):
        config, _ = check_config(without_rules(files), typed, allow_new_keys)
        task = envs.measure_task(config["env"], config["env_args"], True, "sum")
        files = with_rules_applied(files, task.n_agents, task_name(config))
    files = without_rules(files)
    with naming_sources([*files, typed]):
        *files, typed = in_our_names([*files, typed])
        config = _as_stored(merge(layer.values for layer in translate([*files, typed])))
        host = HostSettings.from_args(SimpleNamespace(**config))
        config |= host.model_dump()
        choose("env", host.env, "envs")
        config["env_args"] = envs.lasting_env_args(host.env, host.env_args)
        notices = settle_data(config, files, typed)
        host = HostSettings.from_args(SimpleNamespace(**config))
        first_step = 0
        notices += keep_task_units_for_own_parts(config, [*files, typed])
        if host.checkpoint_path:
            models = find_checkpoint(host.checkpoint_path, host.load_step)
            first_step = int(models.name)
            config |= (inherited := inherited_settings(models))
            notices += [
                f"{key}={typed.values[key]} is ignored: the saved models need {value}."
                for key, value in inherited.items()
                if not _means(typed.values.get(key, value), value)
            ]
        parts = chosen_parts(config)
        settings, about_keys = check_keys(config, parts, files, typed, allow_new_keys)
        for part in settings:
            config |= part.model_dump()
        notices += about_keys + too_short_to_learn(host, settings, first_step)
        notices += pymarl_habits(host, [*files, typed])

        usable_env = envs.resolve_env(host.env, host.env_args, host.sc2_fallback)
        if usable_env == host.env:
            notices += check_task(config, parts, [host, *settings])
            if by_rule := keys_set_by_rules([*files, typed]):
                config[SET_BY_TASK] = sorted({*config.get(SET_BY_TASK, ()), *by_rule})
    if usable_env != host.env:
        return _on_the_simulator(files, typed, allow_new_keys)
    if host.seed is None:
        del config["seed"]  # one is drawn when the run starts
    return BuiltConfig(config, notices)


def _means(typed: Any, value: Any) -> bool:
    """Whether a setting of the type of `value` reads `typed` as that: "64" means 64."""
    try:
        return bool(TypeAdapter(type(value)).validate_python(typed) == value)
    except ValidationError:
        return False


def _on_the_simulator(files: list[Layer], typed: Layer, allow_new_keys: bool) -> BuiltConfig:
    game, simulator = read_file("envs", "sc2"), read_file("envs", "sc2sim")
    config, notices = check_config(
        [simulator if layer == game else layer for layer in files],
        Layer(typed.source, typed.values | {"env": "sc2sim"}),
        allow_new_keys,
    )
    notice = "StarCraft II is not installed, so this run uses the built-in simulator."
    return BuiltConfig(config, [notice, *notices])


def _as_stored(config: dict[str, Any]) -> dict[str, Any]:
    """As `config.json` will give it back, so that a resumed run sees the same values."""

    def convert(value: Any, key: str) -> Any:
        if isinstance(value, dict) and all(isinstance(name, str) for name in value):
            return {name: convert(item, f"{key}.{name}") for name, item in value.items()}
        if isinstance(value, list | tuple):
            return [convert(item, key) for item in value]
        if isinstance(value, os.PathLike | np.generic):  # as a call from Python may give
            value = value.item() if isinstance(value, np.generic) else os.fspath(value)
        if not isinstance(value, str | int | float | None):
            raise UsageError(
                f"{key}={value!r}: a value must be a number, text, a truth value, null, a list, "
                "or a mapping whose keys are text.",
                [key],
            )
        return value

    return {key: convert(value, key) for key, value in config.items()}
