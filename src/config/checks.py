"""Checks on the merged config, made before anything starts or any folder exists."""

from importlib import import_module
from types import SimpleNamespace
from typing import Any, NamedTuple

from .. import envs
from ..experiment.checkpoints import find_checkpoint
from ..utils.errors import UsageError, unknown_choice
from .host_settings import HostSettings
from .layers import Layer, merge
from .pymarl_keys import RENAMED, translate

# The key that chooses from each registry, and the registry's module. Choosers precede the chosen.
HOST_CHOICES = {"env": "envs", "runner": "runners"}
ALGORITHM_CHOICES = {
    "learner": "learners",
    "mac": "controllers",
    "agent": "modules.agents",
    "action_selector": "components.action_selectors",
    "mixer": "modules.mixers",
    "critic_type": "modules.critics",
    "tokenizer": "modules.world_models.tokenizer",
    "world_model": "modules.world_models",
}
# EPyMARL's own files carry these also where nothing reads them, so commands may well set them.
CARRIED = {"optim_alpha", "optim_eps", "add_value_last_step", "obs_individual_obs", "test_greedy"}


class BuiltConfig(NamedTuple):
    config: dict[str, Any]
    notices: list[str]  # what the user must be told about it


def check_config(files: list[Layer], typed: Layer, allow_new_keys: bool) -> BuiltConfig:
    """The merged config, with each value converted to its declared type.

    A component declares the keys that it reads in a `settings_type`. If one of those chosen does
    not, as one written for EPyMARL will not, then every key in the files counts as read.
    """
    config = merge(layer.values for layer in translate([*files, typed]))
    host = HostSettings.from_args(SimpleNamespace(**config))
    config |= host.model_dump()
    for key, module in HOST_CHOICES.items():
        _choose(key, config[key], module)

    parts = _chosen_parts(config)
    declared = [getattr(part, "settings_type", None) for part in parts]
    in_files = {key for layer in files for key in layer.values} if not all(declared) else set()
    if not allow_new_keys:
        _refuse_unknown_keys([*files, typed], _known_keys() | files[0].values.keys() | in_files)

    read = in_files | HostSettings.model_fields.keys()
    for kind in filter(None, declared):
        settings = kind.from_args(SimpleNamespace(**config))
        config |= settings.model_dump()
        read |= kind.model_fields.keys() - settings.idle_keys()
    read |= {theirs for theirs, ours in RENAMED.items() if ours in read}
    notices = [] if allow_new_keys else _report_unread_keys(files, typed, read)

    if host.checkpoint_path:
        find_checkpoint(host.checkpoint_path, host.load_step)
    needs_layout = any(getattr(part, "needs_entity_layout", False) for part in parts)
    if needs_layout and not envs.entity_layout(host.env, host.env_args):
        raise UsageError(
            f"agent={config['agent']} needs to know which columns of an observation describe which "
            f"entity, and this {host.env} task declares no entity layout. Use agent=rnn or amrl."
        )
    if host.seed is None:
        del config["seed"]  # Sacred then draws one
    return BuiltConfig(config, notices)


def _registry(module: str) -> dict[str, Any]:
    return import_module(f"..{module}", __package__).REGISTRY


def _choose(key: str, name: Any, module: str) -> Any:
    if str(name) not in _registry(module):
        raise unknown_choice(key, name, _registry(module))
    return _registry(module)[name]


def _declared_keys(part: Any) -> set[str]:
    return set(part.settings_type.model_fields) if hasattr(part, "settings_type") else set()


def _chosen_parts(config: dict[str, Any]) -> list[Any]:
    """The learner and the controller, and whatever they declare that they choose."""
    parts, choosing = [], {"learner", "mac"}
    for key, module in ALGORITHM_CHOICES.items():
        if key in choosing and config.get(key) is not None:
            parts.append(_choose(key, config[key], module))
            choosing |= _declared_keys(parts[-1])
    return parts


def _known_keys() -> set[str]:
    parts = (part for module in ALGORITHM_CHOICES.values() for part in _registry(module).values())
    return set().union(HostSettings.model_fields, RENAMED, *map(_declared_keys, parts))


def _refuse_unknown_keys(layers: list[Layer], known: set[str]) -> None:
    for layer in layers:
        for key in layer.values:
            if key not in known:
                raise unknown_choice("key", key, known, layer.source)


def _report_unread_keys(files: list[Layer], typed: Layer, read: set[str]) -> list[str]:
    """A typed key must do something. One in a file may serve another choice, and gets a notice."""
    for key in typed.values:
        if key not in read | CARRIED:
            alike = ", ".join(sorted(other for other in read if key in other))
            advice = f" Similar keys: {alike}." if alike else ""
            raise UsageError(f"With these settings, the run would never read {key!r}.{advice}")
    defaults = files[0].values
    changed = {
        key
        for layer in files
        for key, value in layer.values.items()
        if key not in defaults or value != defaults[key]
    }
    unread = sorted((changed | typed.values.keys()) - read)
    return [f"These keys have no effect on this run: {', '.join(unread)}."] if unread else []
