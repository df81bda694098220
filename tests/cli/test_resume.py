import errno
import json
import os
import random
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from forked_runs import logged_values
from support import LBF, TINY_MACT, GreedyLearner, read

from mact import learners
from mact.cli import main
from mact.experiment.compatibility import FORMAT_VERSION

FIXTURES = Path(__file__).parents[1] / "fixtures"
OFTEN = "seed=1 use_cuda=False test_interval=130 runner_log_interval=70 learner_log_interval=1"
SMALL = "batch_size_run=2 batch_size=2 buffer_size=5 test_nepisode=2"


def train(results, *updates, alg="qmix", env="sc2sim", status=0):
    sizes = [*TINY_MACT, "replay_capacity=90"] if alg == "mact" else SMALL.split()
    settings = [*sizes, *OFTEN.split(), f"local_results_path={results}", "t_max=150", *updates]
    assert main([f"--config={alg}", f"--env-config={env}", "with", *settings]) == status
    return next(results.glob("sacred/*/*/1"), None)


def resume(run, *updates):
    return main(["resume", str(run), "with", *updates])


def points(run):
    return sorted(run.glob("resume/*.pt"), key=lambda path: int(path.stem))


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: path.read_bytes() for path in files}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    results = tmp_path_factory.mktemp("results")
    train(results, "checkpoint_seconds=0")
    return results


@pytest.fixture
def run(original, tmp_path):
    """A finished run, in a copy of its results folder."""
    return shutil.copytree(original, tmp_path / "copy") / "sacred/qmix/3m/1"


@pytest.fixture(scope="module")
def longer(tmp_path_factory):
    return train(tmp_path_factory.mktemp("results"), "t_max=300")


@pytest.mark.parametrize("alg", ["mact", "qmix_tuned", "atm_iql", "mappo_tuned", "ippo", "maa2c"])
def test_an_extended_run_equals_a_longer_one(alg, tmp_path):
    env, task = ("gymma", [LBF]) if alg in ("atm_iql", "ippo", "maa2c") else ("sc2sim", [])
    whole = train(tmp_path / "a", *task, "t_max=260", alg=alg, env=env)
    run = train(tmp_path / "b", *task, "t_max=120", "checkpoint_seconds=0", alg=alg, env=env)
    assert resume(run, "t_max=260") == 0
    assert logged_values(run) == logged_values(whole)
    assert read(run, "info")["return_mean"] == read(whole, "info")["return_mean"]
    assert read(run, "config")["t_max"] == 260
    assert len(points(run)) == 2


def test_a_copy_goes_on_in_its_new_place_and_keeps_its_history(original, run, longer):
    before, times = contents(original), read(run, "metrics")["return_mean"]["timestamps"]
    assert resume(run, "t_max=3e2") == 0
    assert contents(original) == before
    assert logged_values(run) == logged_values(longer)
    assert read(run, "metrics")["return_mean"]["timestamps"][: len(times)] == times
    assert (run / "cout.txt").read_text().count("Result:") == 2
    (models,) = (run.parents[3] / "models").iterdir()
    assert len(list(models.iterdir())) == 2


def test_a_run_moved_on_its_own_keeps_its_models_inside_it(run, tmp_path, monkeypatch):
    monkeypatch.chdir(run.rename(tmp_path / "my run"))
    assert resume(".", "t_max=200") == 0
    assert list(tmp_path.glob("my run/models/*/*/agent.th"))


def test_a_complete_run_is_left_as_it_is(run, capsys):
    before = contents(run)
    assert main(["resume", str(run)]) == 0
    assert "t_max=300" in capsys.readouterr().out
    assert contents(run) == before


def test_a_damaged_checkpoint_gives_way_to_the_one_before(run, longer, capsys):
    newest = points(run)[-1]
    weights = torch.load(newest)["state"]["mac"]["agent"]["fc1.weight"].numpy().tobytes()
    newest.write_bytes(newest.read_bytes().replace(weights, bytes(len(weights))))
    assert resume(run, "t_max=300") == 0
    assert f"{newest} is damaged" in capsys.readouterr().out
    assert logged_values(run) == logged_values(longer)


class Payload:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def edit(run, name, **changes):
    (run / f"{name}.json").write_text(json.dumps(read(run, name) | changes))


@pytest.mark.parametrize(
    ("spoil", "update", "message"),
    [
        (lambda run: None, "lr=0.1", "cannot change 'lr'"),
        (lambda run: None, "t_max=10", "already made"),
        (lambda run: None, "t_max=-1", "Set after 'with': t_max"),
        (lambda run: edit(run, "config", hidden_dim=8), "", "hidden_dim was 64 and is now 8"),
        (lambda run: edit(run, "config", env_args={"map_name": "8m"}), "", "was '3m' and is now"),
        (lambda run: edit(run, "config", simulator_version=99), "", "version 99 of the simulator"),
        (lambda run: edit(run, "run", meta={}), "", "not MACT's"),
        (lambda run: (run / "run.json").write_text("{"), "", "Cannot read"),
        (lambda run: shutil.rmtree(run / "resume"), "", "holds no checkpoint"),
        (
            lambda run: shutil.rmtree(run / "resume/replay"),
            "",
            "No checkpoint of this run is whole",
        ),
        (lambda run: torch.save({"format": 99}, points(run)[-1]), "", "format version 99"),
        (lambda run: edit(run, "config", learner="mact_learner"), "", "format version 1, whose"),
        (
            lambda run: [torch.save(Payload(run / "ran"), path) for path in points(run)],
            "",
            "holds more than weights",
        ),
    ],
)
def test_what_cannot_be_resumed_says_why_and_is_untouched(run, capsys, spoil, update, message):
    spoil(run)
    before = contents(run)
    assert resume(run, "t_max=300", update) == 2
    assert message in capsys.readouterr().err
    assert contents(run) == before
    assert not (run / "ran").exists()


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ("mixing_embed_dim=8", "mixing_embed_dim was 32 and is now 8"),
        ("env_args.map_name=8m", "env_args.map_name was '3m' and is now '8m'"),
    ],
)
def test_models_that_do_not_fit_name_the_difference(original, tmp_path, capsys, update, message):
    (models,) = (original / "models").iterdir()
    train(tmp_path, f"checkpoint_path={models}", update, status=2)
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_run_that_began_from_models_no_longer_needs_them(run, tmp_path):
    (models,) = (run.parents[3] / "models").iterdir()
    second = train(tmp_path / "second", f"checkpoint_path={models}", "t_max=250")
    shutil.rmtree(models)
    assert resume(second, "t_max=350") == 0
    assert logged_values(second)["return_mean"][0][0] > 150


def test_a_full_disk_is_a_clear_error_and_spoils_nothing(run, longer, monkeypatch, capsys):
    def no_room(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    before = contents(run / "resume")
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_room)
        assert resume(run, "t_max=300") == 1
    error = capsys.readouterr().err
    assert "No space left on device" in error
    assert "Traceback" not in error
    assert before.items() <= contents(run / "resume").items()
    assert read(run, "run")["status"] == "FAILED"
    assert resume(run) == 0
    assert logged_values(run) == logged_values(longer)


@pytest.mark.parametrize(
    ("alg", "rate", "message"),
    [
        ("qmix", "lr=1e30", "loss is"),
        ("mappo", "lr=1e30", "_loss is"),
        ("qmix", "lr=1e39", "agent.fc1.weight is not finite"),
        ("mact", "tokenizer_lr=1e30", "_loss is"),
        ("mact", "world_model_lr=1e30", "token_loss is"),
        ("mact", "actor_lr=1e39", "pg_loss is"),
        ("mact", "critic_lr=1e39", "critic_loss is"),
    ],
)
def test_divergence_is_named_and_never_saved(tmp_path, capsys, alg, rate, message):
    settings = (rate, "checkpoint_seconds=0", "learner_log_interval=1e6", "t_max=400")
    run = train(tmp_path, *settings, alg=alg, status=1)
    error = capsys.readouterr().err
    assert "diverged" in error
    assert message in error
    for path in points(run):
        assert all(
            held.isfinite().all() for held in torch.load(path)["state"]["mac"]["agent"].values()
        )
    assert not (tmp_path / "models").exists()


class NoisyLearner(GreedyLearner):
    def train(self, batch, t_env, episode_num):
        noise = torch.rand(()).item() + np.random.rand() + random.random()
        self.logger.log_stat("noise", noise, t_env)
        with torch.no_grad():
            self.mac.agent.fc2.bias[1] += noise

    def observe_test(self, batch, t_env):
        torch.rand(1)


def test_a_learner_in_epymarls_style_keeps_its_models_and_shared_streams(
    greedy, tmp_path, monkeypatch, capsys
):
    monkeypatch.setitem(learners.REGISTRY, "greedy_learner", NoisyLearner)
    whole = train(tmp_path / "a", "t_max=300", alg=greedy)
    run = train(tmp_path / "b", alg=greedy)
    assert resume(run, "t_max=300") == 0
    assert logged_values(run) == logged_values(whole)
    assert "no state_dict" in capsys.readouterr().out
    other_tests = train(tmp_path / "c", "t_max=300", "test_interval=1", alg=greedy)
    assert logged_values(other_tests)["noise"] == logged_values(whole)["noise"]


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_every_format_version_still_opens(version, tmp_path):
    results = shutil.copytree(FIXTURES / f"format{version}", tmp_path / "results")
    (run,), (models,) = results.glob("sacred/*/*/1"), results.glob("models/*")
    before = logged_values(run)["loss"]
    assert resume(run, "t_max=100") == 0
    after = logged_values(run)["loss"]
    assert after[: len(before)] == before != after

    config = read(run, "config")
    same = [f"{key}={config[key]}" for key in ("hidden_dim", "mixing_embed_dim", "hypernet_layers")]
    shutil.rmtree(max(models.iterdir(), key=lambda folder: int(folder.name)))
    task, load = f"env_args.key={config['env_args']['key']}", f"checkpoint_path={models}"
    tested = train(tmp_path / "test", *same, task, load, "evaluate=True", env="gymma")
    assert logged_values(tested)["test_return_mean"][0][0] == before[-1][0]
