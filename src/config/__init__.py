"""From file names and `with` words to one checked config."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from ..experiment.records import RECORDS
from ..experiment.resume_points import CHANGEABLE_ON_RESUME
from ..utils.errors import UsageError
from .checks import BuiltConfig, check_config
from .layers import Layer, nested, read_defaults, read_file, read_updates, shipped_names

__all__ = [
    "BuiltConfig",
    "Layer",
    "build_config",
    "config_from_files",
    "layer_of_call",
    "rebuild_config",
    "shipped_names",
]

UNCHANGED = Layer("", {})


def build_config(
    alg: str, env: str, updates: Sequence[str] = (), allow_new_keys: bool = False
) -> BuiltConfig:
    """`updates` are the words after `with`."""
    return config_from_files(alg, env, read_updates(updates), allow_new_keys)


def config_from_files(
    alg: str, env: str, typed: Layer, allow_new_keys: bool, beside: Path = Path()
) -> BuiltConfig:
    """Merge the defaults, the environment's file, the algorithm's and `typed`; later ones win.

    A run's config.json can be the algorithm's file, and the new run makes its own records.
    """
    env_file, alg_file = read_file("envs", env, beside), read_file("algs", alg, beside)
    settings = {key: value for key, value in alg_file.values.items() if key not in RECORDS}
    files = [read_defaults(), env_file, alg_file._replace(values=settings)]
    return check_config(files, typed, allow_new_keys)


def layer_of_call(overrides: dict[str, Any]) -> Layer:
    return Layer("in the call", nested(overrides.items()))


def rebuild_config(stored: dict[str, Any], path: Path, typed: Layer = UNCHANGED) -> BuiltConfig:
    """The config with which a run goes on, from the one `stored` at `path`."""
    for key in typed.values:
        if key not in CHANGEABLE_ON_RESUME:
            allowed = ", ".join(CHANGEABLE_ON_RESUME)
            raise UsageError(f"A resumed run cannot change {key!r}. It can change: {allowed}.")
    # The game must not give way to the simulator, and the run's old folders may be gone.
    unchecked = {
        "sc2_fallback": False,
        "checkpoint_path": "",
        "local_results_path": gettempdir(),
    }
    held = {key: stored[key] for key in unchecked if key in stored}
    run = Layer(f"in {path}", stored | unchecked)
    config, notices = check_config([read_defaults(), run], typed, allow_new_keys=True)
    return _under_todays_rules(BuiltConfig(config | held, notices), stored)


def _under_todays_rules(built: BuiltConfig, stored: dict[str, Any]) -> BuiltConfig:
    """A run keeps the version that it began under, so that it is never taken for a newer one."""
    then, now = stored.get("simulator_version"), built.config.get("simulator_version")
    if then == now:
        return built
    if not then or not now or then > now:
        raise UsageError(
            f"The run was played under version {then} of the simulator's rules, and this is "
            f"version {now}."
        )
    versions = {"simulator_version": then, "resumed_under_simulator_version": now}
    notice = (
        f"The simulator's rules have changed: this run began under version {then}, and is now "
        f"played under version {now}. Its figures are never pooled with those of either."
    )
    return BuiltConfig(built.config | versions, [*built.notices, notice])
