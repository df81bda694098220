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


def measure_run(*settings: str, alg: str = "mact", env: str = "sc2sim") -> dict[str, Any]:
    """Train in a process of its own: the run's cost, config and curves."""
    with tempfile.TemporaryDirectory() as folder:
        files = [f"--config={alg}", f"--env-config={env}"]
        command = [sys.executable, MAIN, *files, "with", *settings]
        started = time.monotonic()
        process = subprocess.Popen(command, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        (run,) = Path(folder).glob("results/sacred/*/*/1")
        config, metrics = (
            json.loads((run / f"{name}.json").read_text()) for name in ("config", "metrics")
        )
    return {
        "cpu_minutes": round((usage.ru_utime + usage.ru_stime) / 60, 2),
        "wall_minutes": round(seconds / 60, 2),
        "peak_memory_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
        **describe_machine(),
        "config": config,
        "curves": {
            name: {"steps": curve["steps"], "values": [round(v, 4) for v in curve["values"]]}
            for name, curve in sorted(metrics.items())
        },
    }


def save(result: dict[str, Any], path: Path) -> None:
    """One line per top-level key, to keep the files short."""
    path.parent.mkdir(parents=True, exist_ok=True)
    lines = (f" {json.dumps(key)}: {json.dumps(value)}" for key, value in result.items())
    path.write_text("{\n" + ",\n".join(lines) + "\n}\n")
