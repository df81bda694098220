"""Imports and calls the packages behind the adapters, and turns their refusals into advice."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from ..utils.errors import UsageError
from .env_args import EnvArgs, require_known_keys

INSTALL_COMMANDS = {
    "rware": "pip install -e '.[rware]'",
    "mpe2": "pip install -e '.[mpe]'",
}


def import_package(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        command = INSTALL_COMMANDS.get(module.partition(".")[0])
        fix = f"Run `{command}` in MACT's folder" if command else "Check its name, or install it"
        raise UsageError(f"Cannot import {module} ({error}).\n{fix}.") from error


def constructor_args(constructor: Callable[..., Any], args: EnvArgs) -> dict[str, Any]:
    """The `env_args` that the adapter does not read itself, once `constructor` knows them all."""
    further = args.model_extra or {}
    parameters = inspect.signature(constructor).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        require_known_keys(further, {*parameters, *type(args).model_fields})
    return further


@contextmanager
def blaming_env_args(task: str) -> Iterator[None]:
    """The packages check their arguments with assertions, or by failing on them."""
    try:
        yield
    except (AssertionError, TypeError, ValueError) as error:
        raise UsageError(f"{task} does not start with these env_args: {error!r}") from error
