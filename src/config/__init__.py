"""From file names and `with` words to one checked config."""

from collections.abc import Sequence

from .. import envs
from ..utils.errors import UsageError
from .checks import BuiltConfig, check_config
from .layers import Layer, merge, read_defaults, read_file, read_updates, shipped_names

__all__ = ["BuiltConfig", "build_config", "shipped_names"]


def build_config(
    alg: str, env: str, updates: Sequence[str] = (), allow_new_keys: bool = False
) -> BuiltConfig:
    """Merge the defaults, the environment's file, the algorithm's and `updates`; later ones win."""
    files = [read_defaults(), read_file("envs", env), read_file("algs", alg)]
    typed = read_updates(updates)
    config, notices = check_config(files, typed, allow_new_keys)

    usable_env = envs.resolve_env(config["env"], config["env_args"], config["sc2_fallback"])
    if usable_env != config["env"]:
        notices.append("StarCraft II is not installed, so this run uses the built-in simulator.")
        if env == config["env"]:
            files[1] = read_file("envs", usable_env)
        fallback = Layer(typed.source, merge([typed.values, {"env": usable_env}]))
        config = check_config(files, fallback, allow_new_keys).config
    if version := envs.rules_version(usable_env):
        if config["render"] or config["save_replay"]:
            raise UsageError("The simulator cannot render or save_replay: only the game can.")
        config["simulator_version"] = version
        notices.append(
            f"Its figures are the simulator's (rules version {version}), not the game's."
        )
    return BuiltConfig(config, notices)
