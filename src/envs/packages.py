"""Imports and calls the packages behind the adapters, and turns their refusals into advice."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from types import ModuleType
from typing import Any

from ..utils.errors import UsageError
from .env_args import EnvArgs, require_known_keys

INSTALL_COMMANDS = {
    "gymnasium_robotics": "pip install 'gymnasium-robotics>=1.4,<2'",
    "jaxmarl": "pip install 'jaxmarl>=0.2,<0.3'",
    "mpe2": "pip install 'mpe2>=1.1.1,<1.2'",
    "rvo2": "pip install git+https://github.com/micadam/SMAClite-Python-RVO2.git",
    "rware": "pip install 'rware>=2,<3'",
    # smaclite pins Rtree 1.0.0, which has no wheel for Python 3.11.
    "smaclite": "pip install rtree scikit-learn pygame-ce && "
    "pip install --no-deps git+https://github.com/uoe-agents/smaclite.git",
}


def import_package(module: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError as error:
        command = INSTALL_COMMANDS.get(module.partition(".")[0])
        fix = f"Run `{command}`" if command else "Check its name, or install it"
        raise UsageError(f"Cannot import {module} ({error}).\n{fix}.") from error


def constructor_args(constructor: Callable[..., Any], args: EnvArgs) -> dict[str, Any]:
    """The `env_args` that the adapter does not read itself, once `constructor` knows them all."""
    further = args.model_extra or {}
    require_parameters(constructor, further, also_known=type(args).model_fields)
    return further


def require_parameters(
    constructor: Callable[..., Any], keys: Iterable[str], also_known: Iterable[str] = ()
) -> None:
    parameters = inspect.signature(constructor).parameters
    if all(parameter.kind is not parameter.VAR_KEYWORD for parameter in parameters.values()):
        require_known_keys(keys, {*parameters, *also_known})


@contextmanager
def blaming_env_args(task: str) -> Iterator[None]:
    """The packages check their arguments with assertions, or by failing on them."""
    try:
        yield
    except (AssertionError, KeyError, TypeError, ValueError) as error:
        raise UsageError(
            f"{task} does not start with these env_args: {error!r}", ["env_args"]
        ) from error
