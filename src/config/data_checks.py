"""What `data` means for the rest of a config."""

from pathlib import Path
from typing import Any

from ..data.logs import Logs
from ..envs.absent import NO_ENV, NOTHING_TO_PLAY
from ..envs.env_args import require_known_keys
from ..utils.errors import UsageError
from .layers import Layer
from .registries import choose

OFFLINE_KEYS = ("offline_rounds", "offline_test_interval", "held_out_share")
PLAYING_KEYS = ("evaluate", "save_replay", "render")


def settle_data(config: dict[str, Any], files: list[Layer], typed: Layer) -> list[str]:
    """Records what the data is, and makes room for it. Returns notices.

    A stored run's config has been settled, and its checkpoints hold the episodes. So the files
    are not opened again, and may be gone.
    """
    if not config["data"]:
        _refuse_what_needs_data(config, files, typed)
        # They are idle, so they must not make a sweep take its finished runs for others.
        config |= {key: files[0].values[key] for key in OFFLINE_KEYS}
        return []
    if config["env"] == NO_ENV:
        _refuse_playing(config, [*files, typed])
    if "data_digest" in config:
        return []
    _require_learner_can_use_it(config)
    config["data"] = str(Path(config["data"]).absolute())
    logs = Logs(config["data"])
    config |= {"data_steps": int(logs.lengths.sum()), "data_digest": logs.digest()}
    if config["env"] == NO_ENV:
        _describe_the_task(config, logs, [*files, typed])
    return _make_room(config, logs, [*files, typed])


def _refuse_what_needs_data(config: dict[str, Any], files: list[Layer], typed: Layer) -> None:
    if config["env"] == NO_ENV:
        raise UsageError("A run needs an environment, or else logged episodes: with data=FILE.h5")
    if "data" in typed.values:  # as in a sweep that also tries without
        return
    for key in OFFLINE_KEYS:
        if key in typed.values and config[key] != _setter(files, key).values[key]:
            raise UsageError(f"Without data=FILE.h5, the run would never read {key!r}.")


def _refuse_playing(config: dict[str, Any], layers: list[Layer]) -> None:
    if wanted := [key for key in PLAYING_KEYS if config[key]]:
        raise UsageError(NOTHING_TO_PLAY, wanted)
    if config["t_max"] and not _setter(layers, "t_max").is_shipped:
        raise UsageError(
            f"t_max={config['t_max']}: there is no environment to take steps in. "
            "offline_rounds sets how long the run trains.",
            ["t_max"],
        )
    config["t_max"] = 0


def _require_learner_can_use_it(config: dict[str, Any]) -> None:
    """One written for EPyMARL is off-policy if it is handed samples of a larger buffer."""
    learner = choose("learner", config["learner"], "learners")
    is_sampled = config["buffer_size"] > config["batch_size"]
    if not (hasattr(learner, "store_logged") or getattr(learner, "is_off_policy", is_sampled)):
        raise UsageError(
            f"{config['name']} learns only from the episodes of its own latest policy, so it "
            "cannot use data. A world model can, such as mact, and so can qmix, vdn and iql.",
            ["data"],
        )


def _describe_the_task(config: dict[str, Any], logs: Logs, layers: list[Layer]) -> None:
    require_known_keys(config["env_args"], ["name"])
    name = config["env_args"].get("name") or logs.origin.name or logs.path.stem
    config["env_args"] = {"name": str(name), "sizes": logs.env_info()}
    if logs.origin.task and logs.origin.task.layout:
        config["env_args"]["has_layout"] = True
    if logs.origin.is_scaled and _setter(layers, "calibrate_units").is_shipped:
        config["calibrate_units"] = False  # as a run on that task would, so that its models fit


def _make_room(config: dict[str, Any], logs: Logs, layers: list[Layer]) -> list[str]:
    """A shipped size grows. The user's own stands, and the run then says what it left out."""
    n_episodes = len(logs.lengths)
    if hasattr(choose("learner", config["learner"], "learners"), "store_logged"):
        key, needed = "replay_capacity", config["data_steps"] + n_episodes
    else:
        key, needed = "buffer_size", n_episodes
        if config["offline_rounds"] and n_episodes < config["batch_size"]:
            raise UsageError(
                f"An offline update needs batch_size={config['batch_size']} episodes, and the data "
                f"has {n_episodes}.",
                ["batch_size", "data"],
            )
    if key not in config or not _setter(layers, key).is_shipped or needed <= config[key]:
        return []
    config[key] += needed
    return [f"{key} was raised to {config[key]:,}, so that it holds the data."]


def _setter(layers: list[Layer], key: str) -> Layer:
    return [layer for layer in layers if key in layer.values][-1]
