"""Runs the real command line and measures what it costs. Needs Linux."""

import json
import os
import platform
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path
from typing import Any

from cpuinfo import get_cpu_info

MAIN = Path(__file__).resolve().parents[1] / "src" / "main.py"
RESULTS = Path(__file__).parent / "results"
RUN = "results/sacred/*/*/1"

Condition = Callable[[dict[str, Any]], bool]  # on a run's metrics.json


def describe_machine() -> dict[str, str]:
    return {
        "machine": f"{get_cpu_info()['brand_raw']}, {os.cpu_count()} cores",
        "software": f"Python {platform.python_version()}, torch {version('torch')}",
    }


def stop_once(condition: Condition, pid: int, folder: Path) -> bool:
    """False if the run ends first. It is left for the caller to reap, with its use of resources."""
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        for path in folder.glob(f"{RUN}/metrics.json"):
            if condition(json.loads(path.read_text())):
                os.kill(pid, signal.SIGTERM)
                return True
        time.sleep(2)
    return False


def measure_command(
    *words: str | Path, until: Condition | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Train in a process and a folder of its own: the run's cost, and its Sacred files by name."""
    with tempfile.TemporaryDirectory() as folder:
        command, started = [sys.executable, MAIN, *words], time.monotonic()
        process = subprocess.Popen(command, cwd=folder)
        stopped = until is not None and stop_once(until, process.pid, Path(folder))
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode and not stopped:
            raise subprocess.CalledProcessError(process.returncode, command)
        (run,) = Path(folder).glob(RUN)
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
