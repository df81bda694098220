"""Real signals, sent to real processes."""

import json
import os
import signal
import sys
from contextlib import suppress
from functools import partial

import psutil
import pytest
import sabotage
from forked_runs import CONTEXT, logged_values
from support import LBF, TINY_MACT, is_running, read, wait_for

from mact.cli import main

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's signals")

OFTEN = "seed=1 use_cuda=False test_interval=100 runner_log_interval=30 learner_log_interval=30"
SMALL = "batch_size=2 buffer_size=4 test_nepisode=2"
MACT = f"--config=mact --env-config=sc2sim with {' '.join(TINY_MACT)} {OFTEN}"
QMIX = f"--config=qmix --env-config=gymma with {LBF} {SMALL} {OFTEN}"
MAPPO = f"--config=mappo --env-config=sc2sim with batch_size_run=2 {SMALL} {OFTEN}"


def command(text, results, *more):
    return [*text.split(), f"local_results_path={results}", "t_max=1e9", *more]


def only_run(results):
    (run,) = results.glob("sacred/*/*/[0-9]*")
    return run


def newest_step(run):
    return max((int(path.stem) for path in run.glob("resume/*.pt")), default=0)


def finish(process):
    process.join(120)
    return process.exitcode


def assert_resumes_exactly(text, results, tmp_path):
    run = only_run(results)
    for path in run.glob("*.json"):
        json.loads(path.read_text())
    t_max = f"t_max={newest_step(run) + 150}"
    assert main(["resume", str(run), "with", t_max]) == 0
    assert main(command(text, tmp_path / "unbroken", t_max)) == 0
    assert logged_values(run) == logged_values(only_run(tmp_path / "unbroken"))
    assert (only_run(results), read(run, "run")["status"]) == (run, "COMPLETED")


@pytest.mark.parametrize(
    ("name", "text"),
    [("SIGINT", MACT), ("SIGTERM", QMIX), ("SIGUSR1", MAPPO)],
    ids=lambda s: s[:14],
)
def test_a_signal_saves_and_the_run_goes_on_exactly(launch, tmp_path, name, text):
    process = launch(command(text, tmp_path / "stopped"))
    wait_for(lambda: process.log.read_text().count(" left ") >= 2)
    os.killpg(process.pid, signal.Signals[name])
    assert finish(process) == 128 + signal.Signals[name]
    run = only_run(tmp_path / "stopped")
    assert read(run, "run")["status"] == "INTERRUPTED"
    assert newest_step(run) >= 100
    assert f"resume {run}\n" in process.log.read_text()
    assert f"resume {run}\n" in (run / "cout.txt").read_text()
    assert_resumes_exactly(text, tmp_path / "stopped", tmp_path)


def test_a_live_run_is_refused_and_a_killed_one_doubles_no_point(launch, tmp_path, capsys):
    words = command(QMIX, tmp_path / "killed", "checkpoint_seconds=1e6")
    process = launch([*words[:2], "--beat-interval=0.05", *words[2:]])
    wait_for(lambda: list(tmp_path.glob("killed/sacred/*/*/1/metrics.json")))
    run = only_run(tmp_path / "killed")
    assert main(["resume", str(run)]) == 2
    assert "still running" in capsys.readouterr().err
    process.kill()
    assert finish(process) == -signal.SIGKILL
    assert newest_step(run) == 0 < logged_values(run)["return_mean"][0][0]
    assert_resumes_exactly(QMIX, tmp_path / "killed", tmp_path)


# The third file is the first checkpoint. Later ones come in threes: replay, state and metrics.
@pytest.mark.parametrize("nth_file", [3, 13, 14, 15])
def test_a_kill_in_the_middle_of_a_write_loses_nothing(launch, tmp_path, nth_file):
    words = command(QMIX, tmp_path / "killed", "checkpoint_seconds=0")
    assert finish(launch(words, partial(sabotage.die_while_writing, nth_file))) == -signal.SIGKILL
    assert list(tmp_path.glob("killed/**/*.partial"))
    assert_resumes_exactly(QMIX, tmp_path / "killed", tmp_path)
    assert not list(tmp_path.glob("killed/**/*.partial"))


@pytest.mark.parametrize(("grace", "second_signal"), [(0.2, False), (600, True)])
def test_a_long_train_call_is_left_behind(launch, tmp_path, grace, second_signal):
    words = command(QMIX, tmp_path, "checkpoint_seconds=0")
    process = launch(words, partial(sabotage.train_for_ever, grace))
    wait_for(lambda: "stuck" in process.log.read_text())
    os.kill(process.pid, signal.SIGINT)
    if second_signal:
        wait_for(lambda: "Saving" in process.log.read_text())
        os.kill(process.pid, signal.SIGINT)
    assert finish(process) == 130
    run = only_run(tmp_path)
    assert read(run, "run")["status"] == "INTERRUPTED"
    assert f"To go on from step {newest_step(run)}:" in process.log.read_text()


class TestWorkers:
    @pytest.fixture
    def words(self, door, tmp_path):
        text = f"--config=ia2c --env-config={door} with batch_size_run=2 {SMALL} {OFTEN}"
        return command(text, tmp_path, "test_batch_size=1", f"env_args.cue={tmp_path / 'cue'}")

    @pytest.fixture
    def running(self, words, launch):
        process = launch(words, sabotage.register_door)
        wait_for(lambda: " left " in process.log.read_text())
        return process

    @staticmethod
    def descendants(process):
        return psutil.Process(process.pid).children(recursive=True)

    @staticmethod
    def have_ended(processes):
        return not any(is_running(process.pid) for process in processes)

    def test_a_killed_worker_is_replaced_and_a_signal_to_all_ends_all(self, running, tmp_path):
        workers = [p for p in self.descendants(running) if "--multiprocessing-fork" in p.cmdline()]
        workers[0].kill()
        wait_for(lambda: " left " in running.log.read_text().partition("was restarted")[2])
        everyone = self.descendants(running)
        for process in [*everyone, psutil.Process(running.pid)]:  # as Slurm does
            with suppress(psutil.NoSuchProcess):
                process.terminate()
        assert finish(running) == 143
        wait_for(lambda: self.have_ended(everyone))
        assert [count for _, count in logged_values(only_run(tmp_path))["env_restarts"]] == [1]

    def test_a_killed_parent_leaves_no_hung_worker_and_no_game(self, running, tmp_path):
        (tmp_path / "next").write_text("hang")
        (tmp_path / "next").rename(tmp_path / "cue")
        wait_for(lambda: "sleep" in [p.name() for p in self.descendants(running)])
        everyone = self.descendants(running)
        running.kill()
        wait_for(lambda: self.have_ended(everyone))

    def test_repeated_failures_end_with_the_traceback_and_a_checkpoint(
        self, words, launch, tmp_path
    ):
        process = launch([*words, "env_args.fault=wear out"], sabotage.register_door)
        assert finish(process) == 1
        run = only_run(tmp_path)
        entry = read(run, "run")
        assert entry["status"] == "FAILED"
        for text in ("".join(entry["fail_trace"]), process.log.read_text().partition("error:")[2]):
            assert "in break_down" in text
        assert newest_step(run) == logged_values(run)["env_restarts"][-1][0] > 0


def test_twenty_runs_started_at_once_get_twenty_folders(door, launch, tmp_path):
    text = f"--config=iql --env-config={door} with {SMALL} seed=1"
    barrier = CONTEXT.Barrier(20)
    prepare = partial(sabotage.make_folders_together, barrier)
    processes = [launch(command(text, tmp_path, "t_max=0"), prepare) for _ in range(20)]
    assert [finish(process) for process in processes] == [0] * 20
    runs = list(tmp_path.glob("sacred/*/*/[0-9]*"))
    assert {int(run.name) for run in runs} == set(range(1, 21))
    assert len({read(run, "info")["models_folder"] for run in runs}) == 20
