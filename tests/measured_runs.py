"""Runs the real command line and measures what it costs. Needs Linux."""

import json
import os
import re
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


def watch(pid: int, folder: Path, until: Condition | None) -> tuple[int, bool]:
    """The process's peak memory in KiB, and whether it was stopped because `until` held.

    It is left for the caller to reap. The peak that comes with that would be no use: Linux starts
    it at the size of the parent.
    """
    peak = 0
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        if found := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            peak = int(found[1])
        paths = folder.glob(f"{RUN}/metrics.json")
        if until and any(until(json.loads(path.read_text())) for path in paths):
            os.kill(pid, signal.SIGTERM)
            return peak, True
        time.sleep(0.5)
    return peak, False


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
        peak, stopped = watch(process.pid, Path(folder), until)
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
        "peak_memory_gb": round(peak * 1024 / 1e9, 2),
    }
    return cost, files
