"""How the benchmarks measure a run, and that the tests stand without them."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

import psutil
import pytest
from measured_runs import Meter, measure_command
from stored_runs import WINS
from support import is_running, wait_for

from mact.utils.files import read_json

ROOT = Path(__file__).parents[1]
QMIX = ["--config=qmix", "--env-config=sc2sim", "--beat-interval=1", "with", "test_nepisode=1"]


def test_no_test_imports_the_benchmarks():
    options = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["pytest"]["ini_options"]
    assert options["pythonpath"] == ["tests"]
    for path in (ROOT / "tests").rglob("*.py"):
        assert not re.search(r"^\s*(from|import) benchmarks\b", path.read_text("utf-8"), re.M), path


def test_a_measured_run_stops_once_its_condition_holds():
    _, files = measure_command(*QMIX, "t_max=1000000", until=lambda metrics: WINS in metrics)
    assert files["run"]["status"] == "INTERRUPTED"
    assert WINS in files["metrics"]


def test_a_killed_measurement_ends_its_run_and_keeps_its_cost(tmp_path):
    code = "import sys, measured_runs as m; m.measure_in(m.Path(sys.argv[1]), *sys.argv[2:])"
    command = [sys.executable, "-c", code, tmp_path, *QMIX, "t_max=1000000"]
    with psutil.Popen(command, cwd=ROOT / "tests") as measuring:
        wait_for(lambda: any(tmp_path.rglob("metrics.json")))
        started = measuring.children()
        measuring.kill()
    wait_for(lambda: not any(is_running(process.pid) for process in started))
    assert started
    assert min(read_json(tmp_path / "cost.json").values()) > 0


def test_costs_add_up_over_sittings_and_memory_is_their_peak(tmp_path):
    first = Meter(tmp_path)
    first.record(30, 2 * 10**9)
    first.record(60, 10**9)
    second = Meter(tmp_path)
    second.record(90, 10**9)
    assert (second.total["cpu_minutes"], second.total["peak_memory_gb"]) == (2.5, 2)


def test_a_measured_run_that_fails_is_not_taken_for_a_stopped_one():
    with pytest.raises(subprocess.CalledProcessError):
        measure_command(*QMIX, "t_max=-1", until=lambda metrics: True)
