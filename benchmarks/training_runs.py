"""What the benchmarks share: a measured training run, the machine, and saving a result."""

import json
import os
import platform
import tempfile
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cpuinfo import get_cpu_info
from filelock import FileLock

from tests.measured_runs import measure_command

RESULTS = Path(__file__).parent / "results"


def describe_machine() -> dict[str, str]:
    cpu = get_cpu_info()
    # A virtual machine gives one name to processors that differ widely in speed.
    vectors = "" if "avx512f" in cpu.get("flags", ()) else " without AVX-512"
    return {
        "machine": f"{cpu['brand_raw']}{vectors}, {os.cpu_count()} cores",
        "software": f"Python {platform.python_version()}, torch {version('torch')}",
    }


def measure_run(*settings: str, alg: str = "mact", env: str = "sc2sim") -> dict[str, Any]:
    """A run's cost, config and curves."""
    cost, files = measure_command(f"--config={alg}", f"--env-config={env}", "with", *settings)
    curves = {
        name: {"steps": curve["steps"], "values": [round(v, 4) for v in curve["values"]]}
        for name, curve in sorted(files["metrics"].items())
    }
    return cost | describe_machine() | {"config": files["config"], "curves": curves}


def lock(name: str) -> FileLock:
    """Held while a run is added to the results `name`, so that processes can share out the runs."""
    return FileLock(Path(tempfile.gettempdir(), f"mact_{name}.lock"))


def save(result: dict[str, Any], path: Path) -> None:
    """One line per top-level key, to keep the files short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in result.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")


def read_saved(path: Path) -> dict[str, Any]:
    return json.loads(path.read_text()) if path.exists() else {}


def add_to_saved(entries: dict[str, Any], path: Path) -> None:
    with lock(path.stem):
        save(read_saved(path) | entries, path)
