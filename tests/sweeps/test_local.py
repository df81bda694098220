"""Sweeps on this machine, through submitit's real processes."""

import os
import signal
import subprocess
import sys

import pytest
from support import LBF, read, wait_for

from mact.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals")

SWEEP = f"""
algorithms: [iql]
environments: [{{config: gymma, {LBF.replace("=", ": ")}}}]
overrides: {{t_max: 100, test_nepisode: 2, batch_size: 2, test_interval: 100}}
seeds: [1]
"""
# A user's own program, whose learner fails for as long as a file is there.
PROGRAM = """
import os, sys
from mact import learners
from mact.cli import main

class Fragile(learners.REGISTRY["q_learner"]):
    def train(self, *batch):
        assert not os.path.exists("broken")
        super().train(*batch)

learners.REGISTRY["fragile"] = Fragile
sys.exit(main())
"""


@pytest.fixture(autouse=True)
def in_a_folder_with_a_sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "sweep.yaml").write_text(SWEEP)


def statuses(folder):
    return [read(path.parent, "run")["status"] for path in sorted(folder.rglob("run.json"))]


def test_a_failed_job_stops_no_other_and_only_it_is_run_again(tmp_path):
    (tmp_path / "mine.py").write_text(PROGRAM)
    (tmp_path / "broken").touch()
    command = [sys.executable, "mine.py", "sweep", "sweep.yaml", "--jobs=1"]
    command += ["with", "learner=['fragile','q_learner']"]
    first = subprocess.run(command, capture_output=True, text=True)
    assert (first.returncode, statuses(tmp_path)) == (1, ["FAILED", "COMPLETED"])
    assert "AssertionError" in (tmp_path / first.stderr.split()[-1]).read_text()

    (tmp_path / "broken").unlink()
    assert subprocess.run(command).returncode == 0
    assert statuses(tmp_path) == ["COMPLETED"] * 2
    entries = [read(path.parent, "run") for path in sorted(tmp_path.rglob("run.json"))]
    assert [len(entry.get("resume_times", [])) for entry in entries] == [1, 0]


def test_ctrl_c_saves_the_jobs_and_a_second_sweep_is_refused(tmp_path, capsys):
    words = ["sweep", "sweep.yaml", "--jobs=1", "with", "t_max=1e9", "seeds=[1,2]"]
    sweep = subprocess.Popen([sys.executable, "-m", "mact", *words], start_new_session=True)
    try:
        wait_for(lambda: any(" left " in log.read_text() for log in tmp_path.rglob("*.out")))
        assert main(words) == 2
        assert "already running" in capsys.readouterr().err
        assert main([*words, "--dry-run"]) == 0
        assert "1 running elsewhere, 1 new" in capsys.readouterr().out
    finally:
        os.killpg(sweep.pid, signal.SIGINT)
    assert (sweep.wait(60), statuses(tmp_path)) == (130, ["INTERRUPTED"])
    assert max(int(path.stem) for path in tmp_path.rglob("resume/*.pt")) > 0
    with pytest.raises(ProcessLookupError):
        os.killpg(sweep.pid, 0)
