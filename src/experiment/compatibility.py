"""Whether something saved earlier can be used now, and what differs if not."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any

from ..utils.errors import UsageError

# Of model folders and resume points alike. A new one needs a migration and a test fixture.
FORMAT_VERSION = 3
MOST_DIFFERENCES = 8
SET_BY_TASK = "keys_set_by_task"  # a stored config's record of the values that followed the task
# MACT's keys that change its networks, with what they meant before they existed.
LATER_NETWORK_KEYS = {
    "flat_width": None,
    "message_rounds": 1,
    "relative_positions": False,
    "skewed_moves": False,
    "standardise_values": False,
}


def stamp(config: dict[str, Any]) -> dict[str, Any]:
    return {"format": FORMAT_VERSION, "config": config}


def stamped_config(saved: Any, path: Path) -> dict[str, Any]:
    """The config in a stamp, in today's terms."""
    match saved:
        case {"format": int(version)} if version > FORMAT_VERSION:
            raise OtherFormatError(
                f"{path} has format version {version}, from a newer MACT. This one reads up to "
                f"version {FORMAT_VERSION}: upgrade it."
            )
        case {"format": int(version), "config": dict(config)}:
            refuse_removed_networks(config, path)
            return upgraded(config, version)
    raise UsageError(f"{path} is damaged, or is not one of MACT's checkpoints.")


def upgraded(config: dict[str, Any], version: int) -> dict[str, Any]:
    """The config that now means what this one meant under its format `version`."""
    if version >= 3:
        return config
    config = config | network_settings_of_format_2(config)
    if config.get("env_args", {}).get("seed") is not None:  # it was stored, and not obeyed
        config["env_args"] = config["env_args"] | {"seed": None}
    return config | ({"critic_type": "team_critic"} if "context_steps" in config else {})


def network_settings(config: dict[str, Any], version: int) -> dict[str, Any]:
    """Those that saved models need, where the command that made them may now give others."""
    settings = network_settings_of_format_2(config) if version < 3 else {}
    if config.get("mac") == "mact_mac":
        settings |= {key: config.get(key, before) for key, before in LATER_NETWORK_KEYS.items()}
    settings |= {key: config[key] for key in ("hidden_dim", "use_rnn") if key in config}
    return settings | {"calibrate_units": config.get("calibrate_units", False)}


def network_settings_of_format_2(config: dict[str, Any]) -> dict[str, Any]:
    """Those that MACT's networks then had, where the same config would now build others."""
    settings: dict[str, Any] = {}
    if "use_ce_for_value" in config:
        settings["two_hot_limit"] = 1095
    if config.get("cpc_coef") == 0:  # K_cpc counted even so
        context = max(config["context_steps"], int(config["actor_input"] == "latent"))
        settings["segment_length"] = max(context + config["horizon"], config["K_cpc"])
    if config.get("use_entity_layout") and config["env"] == "gymma":
        settings["use_entity_layout"] = "Foraging" in config["env_args"]["key"]  # no other had one
    return settings


def refuse_removed_networks(config: dict[str, Any], path: Path) -> None:
    """Its runs had no stamp of their own, so version 1 is told by a key that it lacked."""
    if config.get("learner") == "mact_learner" and "use_recall" not in config:
        raise OtherFormatError(
            f"{path} has format version 1, whose MACT networks no longer exist. Its curves still "
            "open in `compare`. For its models, train again."
        )


class OtherFormatError(UsageError):
    """Unlike damage, it is no reason to fall back on an older checkpoint."""


def differences(then: dict[str, Any], now: dict[str, Any], ignored: Collection[str]) -> str:
    """The keys that two configs share with different values, the environment's first."""
    derived = [key for key in now.get(SET_BY_TASK, ()) if then.get(key) is None]
    ignored = [*ignored, *derived, SET_BY_TASK]  # format 2 stored null for what was derived
    found = sorted(_differences(then, now, ignored), key=lambda text: not text.startswith("env"))
    return "; ".join(found[:MOST_DIFFERENCES])


def _differences(then: Any, now: Any, ignored: Collection[str], path: str = "") -> Iterator[str]:
    if isinstance(then, dict) and isinstance(now, dict):
        for key in then:
            if key in now and key not in ignored:
                yield from _differences(then[key], now[key], ignored, f"{path}.{key}")
    elif repr(then) != repr(now):
        yield f"{path[1:]} was {then!r} and is now {now!r}"
