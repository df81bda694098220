"""Time per step, memory and the cost of checkpoints over 500,000 steps of 3m.

python -m benchmarks.speed.long_runs [NAME]

Episodes lengthen or shorten as a team learns, and the work per step with them. So both learners
act almost at random here, and any trend is the program's. Each replay is full after 150,000 steps.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from tests.measured_runs import MAIN

from ..fidelity.kills import TINY_MACT
from ..training_runs import RESULTS, add_to_saved, describe_machine

STEPS, STRETCH = 500_000, 100_000
SETTINGS = (
    f"t_max={STEPS} seed=1 use_cuda=False batch_size_run=8 test_interval=2000 test_nepisode=8"
)
FROZEN_ACTOR = "actor_lr=1e-9 policy_muon_lr=null"
RUNS = {
    "qmix": "epsilon_finish=1 runner_log_interval=1000 learner_log_interval=1000",
    "mact": f"{TINY_MACT} train_interval=400 replay_capacity=120000 {FROZEN_ACTOR}",
}


def measure(name: str, folder: str) -> dict[str, object]:
    words = f"--config={name} --env-config=sc2sim with {SETTINGS} {RUNS[name]}".split()
    began = time.monotonic()
    process = psutil.Popen([sys.executable, MAIN, *words], cwd=folder, stdout=subprocess.PIPE)
    samples = []  # (step, CPU-seconds, resident bytes) at each test
    for line in process.stdout:
        if b" left " in line and (step := int(line.split(b"/")[0].replace(b",", b""))) < STEPS:
            samples.append((step, sum(process.cpu_times()[:2]), process.memory_info().rss))
    assert process.wait() == 0
    seconds = time.monotonic() - began
    (entry,) = Path(folder).glob("results/sacred/*/*/1/run.json")

    steps, cpu_seconds, memory = np.array(samples).T
    stretches = [steps // STRETCH == index for index in range(STEPS // STRETCH)]
    return {
        "cpu_microseconds_per_step": [
            round(1e6 * np.ptp(cpu_seconds[part]) / np.ptp(steps[part])) for part in stretches
        ],
        "peak_memory_mb": [round(memory[part].max() / 1e6) for part in stretches],
        "wall_seconds": round(seconds),
        "seconds_saving": round(json.loads(entry.read_text())["seconds_saving"], 2),
        **describe_machine(),
    }


if __name__ == "__main__":
    for name in sys.argv[1:] or RUNS:
        with tempfile.TemporaryDirectory() as scratch:
            result = measure(name, scratch)
        print(name, result)
        add_to_saved({name: result}, RESULTS / "long_runs.json")
