"""What the lines that `plug` adds to an EPyMARL checkout import."""

from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

from .. import controllers, envs, learners
from ..config.layers import read_defaults
from ..modules import agents
from ..utils.errors import UsageError

METHODS = ("mact", "mamba", "matwm", "mbvd")


def register(kind: str, registry: dict[str, Any], simulator_version: int) -> None:
    """Add our entries to the registry of the package `kind`. A name that is taken stays theirs."""
    offered: dict[str, dict[str, Callable[..., Any]]] = {
        "learners": {f"{n}_learner": learners.REGISTRY[f"{n}_learner"] for n in METHODS},
        "controllers": {f"{n}_mac": controllers.REGISTRY[f"{n}_mac"] for n in METHODS},
        "envs": {"sc2sim": partial(_simulator, simulator_version)},
        "modules/agents": {n: partial(_agent, n) for n in ("atm", "atm_relational", "amrl")},
    }
    for name, build in offered[kind].items():
        registry.setdefault(name, build)


def _simulator(plugged_version: int, /, **env_args: Any) -> Any:
    if plugged_version != envs.rules_version("sc2sim"):
        raise UsageError("The simulator's rules have changed since `mact plug`: run it again.")
    return envs.REGISTRY["sc2sim"](**env_args)


def _agent(name: str, input_shape: int, args: SimpleNamespace) -> Any:
    """EPyMARL's controller hands down no layout, and its config has none of these agents' keys."""
    layout = envs.entity_layout(args.env, args.env_args)
    if getattr(agents.REGISTRY[name], "needs_entity_layout", False) and not layout:
        raise UsageError(f"agent={name} needs an entity layout, and this {args.env} task has none.")
    settings = read_defaults().values | vars(args) | {"entity_layout": layout}
    return agents.REGISTRY[name](input_shape, SimpleNamespace(**settings))
