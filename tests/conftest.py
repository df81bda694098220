import os

import pytest
import torch
from door_task import DoorTask
from hypothesis import settings
from support import GREEDY_YAML, GreedyLearner

from mact import envs, learners

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    """Many tests compare runs bit for bit, and a GPU adds up in no fixed order."""
    if config.getoption("markexpr") != "gpu":
        os.environ["CUDA_VISIBLE_DEVICES"] = ""


@pytest.fixture(autouse=True)
def repeatable_torch():
    torch.set_num_threads(1)
    torch.manual_seed(0)


@pytest.fixture
def door(monkeypatch, tmp_path):
    """The path of an environment file for the door task."""
    monkeypatch.setitem(envs.REGISTRY, "door", DoorTask)
    path = tmp_path / "door.yaml"
    path.write_text("env: door\ntest_batch_size: 50\n")
    return str(path)


@pytest.fixture
def greedy(monkeypatch, tmp_path):
    """The path of an algorithm file for a learner that is not ours."""
    monkeypatch.setitem(learners.REGISTRY, "greedy_learner", GreedyLearner)
    path = tmp_path / "greedy.yaml"
    path.write_text(GREEDY_YAML)
    return str(path)


@pytest.fixture
def no_game(monkeypatch):
    monkeypatch.setattr(envs, "shows_sign_of_game", lambda: False)
