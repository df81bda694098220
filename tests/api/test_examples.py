"""The programs that docs/api.md quotes."""

import re
import runpy
import sys
from pathlib import Path

import pytest

import mact
from mact.modules import critics
from mact.modules.world_models import extra_losses

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(name, *arguments):
        monkeypatch.setattr(sys, "argv", [name, *map(str, arguments)])
        runpy.run_path(str(EXAMPLES / name), run_name="__main__")
        return capsys.readouterr().out

    return run


def test_training_and_acting(run_example):
    assert re.search(r"In one more battle it earned \d", run_example("train_and_act.py", 30))


def test_imagining(run_example, trained):
    assert "random actions would have earned" in run_example("imagine.py", trained("mact").folder)


@pytest.mark.slow
def test_learning_from_logs(run_example, monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    output = run_example("learn_from_logs.py", 3, 1, 2)
    assert "after 1 round on 120 logged steps" in output
    assert re.search(r"MACT: -\d", output)


def test_running_an_export(run_example, trained):
    trained("qmix").team().export("team.onnx")
    assert re.search(r"Step 2: \[\d \d \d\]", run_example("exported_team.py", "team.onnx"))


def test_a_loss_and_a_critic_of_ones_own_are_trained_and_saved(run_example, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(critics, "REGISTRY", dict(critics.REGISTRY))
        patch.setattr(extra_losses, "REGISTRY", {})
        assert "The further loss ended at" in run_example("own_parts.py", 400)
    (models,) = Path("results/models").glob("*/*")
    assert b"extra_losses.0.head.weight" in (models / "world_model.th").read_bytes()
    assert b"entities.weight" in (models / "critic.th").read_bytes()
    assert len(mact.load("results/sacred/own_parts/3m/1").team().act([[1] * 30] * 3)) == 3
