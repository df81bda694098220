"""Runs the real command line and measures what it costs. Needs Linux."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

MAIN = Path(__file__).resolve().parents[1] / "src" / "main.py"
RUN = "results/sacred/*/*/1"

Condition = Callable[[dict[str, Any]], bool]  # on a run's metrics.json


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
    *words: str | Path,
    until: Condition | None = None,
    afterwards: Callable[[Path], object] | None = None,
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Train in a process and a folder of its own: the run's cost, and its Sacred files by name.

    `afterwards` is called with the run's folder before that is deleted. Its cost is not counted.
    """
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
        if afterwards:
            afterwards(run)
    cost = {
        "cpu_minutes": round((usage.ru_utime + usage.ru_stime) / 60, 2),
        "wall_minutes": round(seconds / 60, 2),
        # An upper bound: Linux starts a child's peak at the size of its parent.
        "peak_memory_gb": round(usage.ru_maxrss * 1024 / 1e9, 2),
    }
    return cost, files
