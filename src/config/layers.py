"""Reading and merging the layers of a config."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import yaml
from sacred.arg_parser import get_config_updates

from ..utils.errors import UsageError, unknown_choice

FOLDER = Path(__file__).parent
FLAGS = {"algs": "--config", "envs": "--env-config"}


class Layer(NamedTuple):
    source: str  # completes "Unknown key ..."
    values: dict[str, Any]


def shipped_names(kind: str) -> list[str]:
    return sorted(path.stem for path in (FOLDER / kind).glob("*.yaml"))


def read_defaults() -> Layer:
    return _read_yaml(FOLDER / "default.yaml")


def read_file(kind: str, name: str) -> Layer:
    """A shipped file of `kind` by its name, or the user's own by its path."""
    if name in shipped_names(kind):
        return _read_yaml(FOLDER / kind / f"{name}.yaml")
    if Path(name).expanduser().is_file():
        return _read_yaml(Path(name).expanduser())
    raise unknown_choice("config name or file", name, shipped_names(kind), f"for {FLAGS[kind]}")


def read_updates(words: Sequence[str]) -> Layer:
    """The `key=value` words after `with`. Values are Python literals, or else strings."""
    try:
        values, others = get_config_updates(words)
    except TypeError:
        raise UsageError(f"Cannot apply all of: with {' '.join(words)}") from None
    if others:
        raise UsageError(f"Expected KEY=VALUE after 'with', without spaces, not {others[0]!r}.")
    return Layer("after 'with'", values)


def merge(layers: Iterable[dict[str, Any]]) -> dict[str, Any]:
    """Later layers win, and nested dicts are merged. The layers are left as they were."""
    merged: dict[str, Any] = {}
    for layer in layers:
        for key, value in layer.items():
            earlier = merged.get(key)
            if isinstance(value, dict):
                value = merge([earlier, value] if isinstance(earlier, dict) else [value])
            merged[key] = value
    return merged


def _read_yaml(path: Path) -> Layer:
    try:
        with path.open("rb") as file:
            values = yaml.safe_load(file)
    except (OSError, yaml.YAMLError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
    if not isinstance(values, dict) or not all(isinstance(key, str) for key in values):
        raise UsageError(f"{path} must hold lines of the form 'key: value'.")
    return Layer(f"in {path}", values)
