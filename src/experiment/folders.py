"""Where a run's files go."""

import re
import secrets
from datetime import datetime
from pathlib import Path
from typing import Any
from zlib import crc32

from .. import envs

MAX_NAME_BYTES = 120
WINDOWS_DEVICES = re.compile(r"(con|prn|aux|nul|com\w|lpt\w)(\.|$)", re.IGNORECASE)


def task_name(config: dict[str, Any]) -> str:
    return envs.task_name(config["env"], config["env_args"])


def sacred_folder(config: dict[str, Any]) -> Path:
    """The folder that holds the numbered runs of this algorithm on this task."""
    names = map(safe_name, (config["name"], task_name(config)))
    return Path(config["local_results_path"], "sacred", *names)


def results_folder(run_folder: Path) -> Path:
    """Where a run's models belong now: under the run itself, if it was moved on its own."""
    parents = run_folder.resolve().parents
    return parents[3] if len(parents) > 3 and parents[2].name == "sacred" else run_folder


def unique_token(config: dict[str, Any]) -> str:
    """Two runs can start in one microsecond, and their global random streams may be alike."""
    started = f"{datetime.now():%Y-%m-%d_%H-%M-%S}_{secrets.token_hex(6)}"
    return safe_name(f"{config['name']}_seed{config['seed']}_{task_name(config)}_{started}")


def safe_name(name: str) -> str:
    """One path component on any system, whatever `name` holds."""
    safe = re.sub(r"[^\w.-]|^\.|\.$|^$", "_", name)
    if WINDOWS_DEVICES.match(safe):
        safe = f"_{safe}"
    if len(encoded := safe.encode()) > MAX_NAME_BYTES:
        return f"{encoded[: MAX_NAME_BYTES - 9].decode(errors='ignore')}_{crc32(encoded):08x}"
    return safe
