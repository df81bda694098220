"""How the benchmarks measure a run, and that the tests stand without them."""

import re
import subprocess
import tomllib
from pathlib import Path

import pytest
from measured_runs import measure_command
from stored_runs import WINS

import mact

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


def test_a_measured_run_can_be_played_again_before_its_folder_goes():
    closing = {}

    def play(folder):
        closing.update(mact.load(folder).evaluate(3))

    _, files = measure_command(*QMIX, "t_max=1", afterwards=play)
    tested = {name.removeprefix("test_") for name in files["metrics"] if name.startswith("test_")}
    assert {"return_mean", "battle_won_mean"} <= tested & closing.keys()


def test_a_measured_run_that_fails_is_not_taken_for_a_stopped_one():
    with pytest.raises(subprocess.CalledProcessError):
        measure_command(*QMIX, "t_max=-1", until=lambda metrics: True)
