"""Training on a real GPU: `make test-gpu`."""

import os
import subprocess
import sys
from functools import partial
from pathlib import Path

import pytest
import torch
from episode_files import door_fields, store
from gymnasium.spaces import Box
from support import TINY_MACT, TINY_RIVALS, WORLD_MODEL_LEARNERS, curves, make_args
from torch.testing import assert_close
from zoo_tasks import Plain

import mact
from mact.config.layers import read_updates
from mact.experiment.caller import printing_logger
from mact.run import Training

pytestmark = pytest.mark.gpu

CONFIGS = sorted(path.stem for path in Path(mact.__file__).parent.glob("config/algs/*.yaml"))
PAPERS = "transformer_layers=2 tokenizer_width=16 compile_on_cuda=False"


def tiny(config):
    if config.startswith(("mact", "marie")):
        own = [word for word in TINY_MACT if not word.startswith(("flat_width", "precision"))]
        return [*own, *(PAPERS.split() if config != "mact" else [])]
    model_free = ["batch_size_run=2", "batch_size=2", "buffer_size=2"]
    return TINY_RIVALS.get(config.removesuffix("_small"), model_free)


def train(config, env, *words):
    usual = ["t_max=250", "seed=1", "test_nepisode=2", "runner=episode", "learner_log_interval=1"]
    return mact.train(config, env, **read_updates([*tiny(config), *usual, *words]).values)


def training_on(device, alg, words):
    args = make_args("train_interval=10", *words.split(), alg=alg)
    args.device, args.use_cuda = device, device == "cuda"
    torch.manual_seed(0)  # dropout's stream
    return Training(args, printing_logger())


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    assert torch.cuda.is_available()
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("config", [name for name in CONFIGS if name != "bc"])
def test_a_config_trains_and_resumes_there_and_its_team_plays_on_the_cpu(config, capsys):
    run = train(config, "sc2sim").resume(t_max=400)
    assert "Device: GPU" in capsys.readouterr().out
    losses = [curve for name, curve in run.metrics.items() if name.endswith("loss")]
    assert losses
    assert all(curve.steps[-1] > 300 for curve in losses)
    assert 0 <= run.evaluate(episodes=2)["return_mean"] <= 20.1


@pytest.mark.parametrize(("alg", "words"), WORLD_MODEL_LEARNERS)
def test_graphs_learn_what_plain_calls_learn(alg, words):
    def learnt(has_graphs):
        training = training_on("cuda", alg, words)
        if not has_graphs:
            training.learner.graphs = None
        while training.runner.t_env < 100:
            training.iterate()
        return training

    plain, captured = learnt(False), learnt(True)
    assert list(captured.learner.graphs.captures) == [p.name for p in plain.learner.phases()]
    assert_close(curves(captured.logger), curves(plain.logger), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("words", [words for alg, words in WORLD_MODEL_LEARNERS if alg == "mact"])
def test_the_models_losses_and_gradients_are_those_of_the_cpu(words):
    on_cpu, on_gpu = (training_on(d, "mact", f"{words} cpc_dropout=0") for d in ("cpu", "cuda"))
    while on_cpu.runner.t_env < 100:
        on_cpu.iterate()
    on_gpu.learner.load_state_dict(on_cpu.learner.state_dict())
    segments = on_cpu.learner._sample(8, 1, on_cpu.learner.world_model.segment_length)

    def losses_and_gradients(training):
        model, device = training.learner.world_model, training.args.device
        batch = segments._make(field.to(device) for field in segments)
        losses = model.losses(batch, torch.Generator(device))
        gradients = torch.autograd.grad(losses.total, model.parameters(), materialize_grads=True)
        return losses.total, gradients

    expected = losses_and_gradients(on_cpu)
    assert_close(losses_and_gradients(on_gpu), expected, rtol=1e-3, atol=1e-4, check_device=False)


@pytest.mark.parametrize("config", ["mact", "mappo_entity", "mappo_tuned"])
def test_a_task_with_units_of_its_own_and_continuous_actions(config):
    task = partial(Plain, Box(0, 50, (6,)), Box(0, 1, ()))
    run = train(config, task, "buffer_cpu_only=False")
    assert run.metrics["pg_loss"].steps[-1] > 150


@pytest.mark.parametrize("config", ["mact", "mamba", "matwm", "qmix_tuned"])
def test_learning_from_logs_and_then_from_real_steps(config, door):
    store(Path("logs.h5"), door_fields())
    schedule = ["train_interval=6", "warmup_steps=6"] * (config != "qmix_tuned")
    run = train(config, door, "data=logs.h5", "offline_rounds=4", *schedule)
    assert run.metrics["test_return_mean"].steps[-1] > 250


def test_a_run_begun_there_goes_on_where_there_is_no_gpu():
    run = train("mact", "sc2sim")
    command = [sys.executable, "-m", "mact", "resume", run.folder, "with", "t_max=400"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True, check=True)
    assert "It began on a GPU" in done.stdout
    assert run.metrics["token_loss"].steps[-1] > 300


def test_a_call_leaves_the_gpus_random_stream_as_it_was():
    before = torch.cuda.get_rng_state()
    train("mamba", "sc2sim")
    assert torch.equal(torch.cuda.get_rng_state(), before)
