"""Where a run's files go."""

import re
from datetime import datetime
from pathlib import Path
from typing import Any


def task_name(config: dict[str, Any]) -> str:
    env_args = config["env_args"]
    return str(env_args.get("map_name") or env_args.get("key") or config["env"])


def sacred_folder(config: dict[str, Any]) -> Path:
    """The folder that holds the numbered runs of this algorithm on this task."""
    return Path(
        config["local_results_path"], "sacred", _safe(config["name"]), _safe(task_name(config))
    )


def unique_token(config: dict[str, Any]) -> str:
    started = f"{datetime.now():%Y-%m-%d_%H-%M-%S.%f}"
    return _safe(f"{config['name']}_seed{config['seed']}_{task_name(config)}_{started}")


def _safe(name: str) -> str:
    """One path component, whatever `name` holds."""
    return re.sub(r"[^\w.-]|^\.|\.$", "_", name)
