"""Runs the real command line and measures what it costs. Needs Linux."""

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cpuinfo import get_cpu_info

MAIN = Path(__file__).resolve().parents[1] / "src" / "main.py"
RESULTS = Path(__file__).parent / "results"


def describe_machine() -> dict[str, str]:
    return {
        "machine": f"{get_cpu_info()['brand_raw']}, {os.cpu_count()} cores",
        "software": f"Python {platform.python_version()}, torch {version('torch')}",
    }


def measure_command(*words: str | Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """Train in a process and a folder of its own: the run's cost, and its Sacred files by name."""
    with tempfile.TemporaryDirectory() as folder:
        command, started = [sys.executable, MAIN, *words], time.monotonic()
        process = subprocess.Popen(command, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        (run,) = Path(folder).glob("results/sacred/*/*/1")
        files = {path.stem: json.loads(path.read_text()) for path in run.glob("*.json")}
    cost = {
        "cpu_minutes": round((usage.ru_utime + usage.ru_stime) / 60, 2),
        "wall_minutes": round(seconds / 60, 2),
        "peak_memory_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }
    return cost | describe_machine(), files


def measure_run(*settings: str, alg: str = "mact", env: str = "sc2sim") -> dict[str, Any]:
    """A run's cost, config and curves."""
    cost, files = measure_command(f"--config={alg}", f"--env-config={env}", "with", *settings)
    curves = {
        name: {"steps": curve["steps"], "values": [round(v, 4) for v in curve["values"]]}
        for name, curve in sorted(files["metrics"].items())
    }
    return cost | {"config": files["config"], "curves": curves}


def save(result: dict[str, Any], path: Path) -> None:
    """One line per top-level key, to keep the files short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in result.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
