"""TensorBoard and Weights & Biases get what Sacred gets. Both packages are stand-ins here."""

import json
import sys
from importlib.machinery import ModuleSpec
from unittest.mock import Mock

import pytest
from episode_files import door_fields, store

from mact.cli import main

COMMAND = ["--config=iql", "--env-config=sc2sim", "with", "t_max=30", "test_nepisode=1"]


@pytest.fixture
def install(monkeypatch):
    def stand_in(name):
        monkeypatch.setitem(sys.modules, name, Mock(__spec__=ModuleSpec(name, None)))
        return sys.modules[name]

    return stand_in


def train(folder, *settings):
    """The run's points as Sacred stored them: (name, value, step)."""
    assert main([*COMMAND, f"local_results_path={folder}", *settings]) == 0
    metrics = json.loads((folder / "sacred/iql/3m/1/metrics.json").read_text())
    return {
        (name, *point)
        for name, curve in metrics.items()
        for point in zip(curve["values"], curve["steps"], strict=True)
    }


def test_tensorboard_gets_every_point(tmp_path, install):
    install("tensorboard")
    writer = install("torch.utils.tensorboard").SummaryWriter
    points = train(tmp_path, "use_tensorboard=True")
    assert writer.call_args.args[0].startswith(str(tmp_path / "tb_logs"))
    assert {call.args for call in writer().add_scalar.call_args_list} == points
    writer().close.assert_called_once()


def test_wandb_gets_every_point_and_keeps_its_files_with_the_results(tmp_path, install):
    init = install("wandb").init
    points = train(tmp_path, "use_wandb=True", "wandb_project=battles")
    assert init.call_args.kwargs.items() >= {"dir": str(tmp_path), "project": "battles"}.items()
    logged = {(*call.args[0].popitem(), call.kwargs["step"]) for call in init().log.call_args_list}
    assert logged == points
    init().finish.assert_called_once()


def test_wandb_is_not_given_offline_rounds_as_its_own_step(tmp_path, install, door):
    """It drops any point whose step is below an earlier one's."""
    log = install("wandb").init().log
    data = f"data={store(tmp_path / 'logs.h5', door_fields())}"
    words = [data, "offline_rounds=1", "t_max=0", "batch_size=2", f"local_results_path={tmp_path}"]
    assert main(["--config=iql", f"--env-config={door}", "with", "use_wandb=True", *words]) == 0
    assert not any(call.kwargs for call in log.call_args_list)
    steps = {name: c.args[0]["step_or_round"] for c in log.call_args_list for name in c.args[0]}
    assert (steps["offline_loss"], steps["test_return_mean"]) == (1, 0)
