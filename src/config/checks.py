"""Checks on the merged config, made before anything starts or any folder exists."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any

from ..experiment.checkpoints import find_checkpoint
from ..utils.errors import UsageError, unknown_choice
from .host_settings import HostSettings
from .layers import Layer, merge

# The config key that chooses from each registry, and the module that holds the registry.
HOST_CHOICES = {"env": "envs", "runner": "runners"}
ALGORITHM_CHOICES = {
    "learner": "learners",
    "mac": "controllers",
    "tokenizer": "modules.world_models.tokenizer",
    "world_model": "modules.world_models",
}


def check_config(files: list[Layer], typed: Layer, allow_new_keys: bool) -> dict[str, Any]:
    """The merged config, with each value converted to its declared type.

    A component declares the keys that it reads in a `settings_type`. If one of those chosen does
    not, as one written for EPyMARL will not, then every key in the files counts as read.
    """
    config = merge(layer.values for layer in (*files, typed))
    config |= HostSettings.from_args(SimpleNamespace(**config)).model_dump()
    _choose(config, HOST_CHOICES)
    declared = [getattr(part, "settings_type", None) for part in _choose(config, ALGORITHM_CHOICES)]

    read = {key for kind in (HostSettings, *declared) if kind for key in kind.model_fields}
    if not all(declared):
        read |= {key for layer in files for key in layer.values}
    if not allow_new_keys:
        _check_keys(files, typed, read)

    for kind in filter(None, declared):
        config |= kind.from_args(SimpleNamespace(**config)).model_dump()
    if config["checkpoint_path"]:
        find_checkpoint(config["checkpoint_path"], config["load_step"])
    if config["seed"] is None:
        del config["seed"]  # Sacred then draws one
    return config


def _choose(config: dict[str, Any], choices: dict[str, str]) -> list[Any]:
    chosen = []
    for key in filter(config.__contains__, choices):
        registry = import_module(f"..{choices[key]}", __package__).REGISTRY
        if str(config[key]) not in registry:
            raise unknown_choice(key, config[key], registry)
        chosen.append(registry[config[key]])
    return chosen


def _check_keys(files: list[Layer], typed: Layer, read: set[str]) -> None:
    """Files may carry the defaults' keys unread, as EPyMARL's do; a typed key must do something."""
    known = read | files[0].values.keys()
    for layer in (*files, typed):
        for key in layer.values:
            if key not in known:
                raise unknown_choice("key", key, known, layer.source)
    for key in typed.values:
        if key not in read:
            alike = ", ".join(sorted(other for other in read if key in other))
            advice = f" Similar keys: {alike}." if alike else ""
            raise UsageError(f"The chosen learner and controller never read {key!r}.{advice}")
