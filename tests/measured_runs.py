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
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from mact.utils.files import read_json, write_whole
from mact.utils.lifeline import Lifeline

MAIN = Path(__file__).resolve().parents[1] / "src" / "main.py"

Condition = Callable[[dict[str, Any]], bool]  # on a run's metrics.json


class Meter:
    """What all of a folder's commands have cost. It is kept on disk, so that it outlives a kill."""

    def __init__(self, folder: Path) -> None:
        self.path, self.started = folder / "cost.json", time.monotonic()
        nothing = dict.fromkeys(["cpu_minutes", "wall_minutes", "peak_memory_gb"], 0)
        self.total = self.earlier = read_json(self.path) if self.path.exists() else nothing

    def record(self, cpu_seconds: float, peak_bytes: int = 0) -> None:
        self.total = {
            "cpu_minutes": self.earlier["cpu_minutes"] + cpu_seconds / 60,
            "wall_minutes": self.earlier["wall_minutes"] + (time.monotonic() - self.started) / 60,
            "peak_memory_gb": max(self.total["peak_memory_gb"], peak_bytes / 1e9),
        }
        write_whole(self.path, json.dumps(self.total).encode())


def cpu_seconds(pid: int) -> float:
    """So far, with its workers', whether those are alive or have ended."""
    seconds, process = 0.0, psutil.Process(pid)
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            seconds += sum(member.cpu_times()[:4])
    return seconds


def peak_bytes(pid: int) -> int:
    """The peak that `wait4` gives would be no use: Linux starts it at the size of the parent."""
    found = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return 1024 * int(found[1]) if found else 0


def newest_run(folder: Path) -> Path | None:
    entries = folder.glob("results/sacred/*/*/*/run.json")
    return max((path.parent for path in entries), key=lambda run: int(run.name), default=None)


def watch(pid: int, folder: Path, meter: Meter, until: Condition | None) -> bool:
    """Whether the process was stopped because `until` held. It is left for the caller to reap."""
    while not os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT):
        meter.record(cpu_seconds(pid), peak_bytes(pid))
        run = until and newest_run(folder)
        if run and (path := run / "metrics.json").exists() and until(read_json(path)):
            os.kill(pid, signal.SIGTERM)
            return True
        time.sleep(0.5)
    return False


def measure_in(
    folder: Path, *words: str | Path, until: Condition | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """Train in a process of its own: what `folder` has cost, and its run's Sacred files by name."""
    command, meter = [sys.executable, MAIN, *words], Meter(folder)
    process = subprocess.Popen(command, cwd=folder)
    lifeline = Lifeline(process.pid)  # or it could go on with nobody counting
    stopped = watch(process.pid, folder, meter, until)
    _, status, usage = os.wait4(process.pid, 0)
    lifeline.release()
    meter.record(usage.ru_utime + usage.ru_stime)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode and not stopped:
        raise subprocess.CalledProcessError(process.returncode, command)
    files = {path.stem: read_json(path) for path in newest_run(folder).glob("*.json")}
    return {name: round(value, 2) for name, value in meter.total.items()}, files


def measure_command(
    *words: str | Path, until: Condition | None = None
) -> tuple[dict[str, Any], dict[str, Any]]:
    """As `measure_in`, in a folder that is then deleted."""
    with tempfile.TemporaryDirectory() as folder:
        return measure_in(Path(folder), *words, until=until)
