"""The rules by which the benchmarks turn runs into figures."""

import math
import subprocess

import pytest
from catch_up import has_reached
from curves import WINS, steps_to_reach
from training_runs import measure_command

QMIX = ["--config=qmix", "--env-config=sc2sim", "--beat-interval=1", "with", "test_nepisode=1"]


@pytest.mark.parametrize(
    ("values", "step"),
    [
        ([0, 1, 0, 0.7, 0.8, 0.9, 1], 40),  # the lone 1 does not count, and a tie does
        ([1, 1, 1], 10),
        ([1, 1], math.inf),
        ([0.7, 0.8, 0.8, 0.7], math.inf),
    ],
)
def test_a_level_is_reached_at_the_middle_of_three_tests_that_average_it(values, step):
    curve = {"steps": [10 * index for index in range(len(values))], "values": values}
    assert steps_to_reach(0.8, curve) == step
    assert has_reached(0.8, {WINS: curve}) == math.isfinite(step)


def test_a_measured_run_stops_once_its_condition_holds():
    _, files = measure_command(*QMIX, "t_max=1000000", until=lambda metrics: WINS in metrics)
    assert files["run"]["status"] == "INTERRUPTED"
    assert WINS in files["metrics"]


def test_a_measured_run_that_fails_is_not_taken_for_a_stopped_one():
    with pytest.raises(subprocess.CalledProcessError):
        measure_command(*QMIX, "t_max=-1", until=lambda metrics: True)
