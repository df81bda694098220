import subprocess
import sys
from contextlib import closing

import numpy as np
import pytest
import torch
from support import randomise

import mact
from mact import envs
from mact.api import team as team_module
from mact.cli import main
from mact.experiment.caller import borrowed_process
from mact.experiment.stored_run import read_run
from mact.modules import agents
from mact.trained import untrained_training

slow = pytest.mark.slow
LATENT_TOKENS = ("actor_input=latent", "transformer_layers=1", "code_width=8", "tokenizer_width=8")
WITHOUT_THE_PACKAGE = """
import sys, time
sys.modules["mact"] = None
import numpy as np
path, episodes = sys.argv[1], np.load(sys.argv[2])
if path.endswith(".onnx"):
    import onnxruntime
    session = onnxruntime.InferenceSession(path)
    names, shape = [each.name for each in session.get_inputs()], session.get_inputs()[2].shape
    step = lambda *given: session.run(None, dict(zip(names, given)))
else:
    import torch
    program = torch.export.load(path)
    module, shape = program.module(), program.example_inputs[0][2].shape
    step = lambda *given: [part.numpy() for part in module(*map(torch.from_numpy, given))]
for obs, masks, actions, filled in zip(*episodes.values()):
    memory = np.zeros(shape, np.float32)
    for t in range(filled.sum()):
        chosen, memory = step(obs[t], masks[t] > 0, memory)
        assert chosen.tolist() == actions[t, :, 0].tolist(), t
"""


def own_test(run, **changes):
    """A batch of the run's own test episodes."""
    stored = read_run(run.folder)
    with borrowed_process(), closing(untrained_training(stored, **changes)) as training:
        stored.load_newest(training.mac, training.units)
        return training.runner.run(test_mode=True)


@pytest.fixture(scope="module")
def lively(trained):
    """A run whose saved actor is shaken up, since a new one takes the same action everywhere."""

    def make(alg, *words):
        run = trained(alg, *words, "label=lively")
        models = max(run.folder.parents[3].glob("models/*/*"))
        team = run.team()._mac
        torch.manual_seed(0)
        randomise(getattr(team, "test_agent", team.agent))
        team.save_models(str(models))
        return run

    return make


@pytest.mark.parametrize(
    "words",
    [
        ("mact",),
        ("marie", *LATENT_TOKENS),
        ("qmix",),
        ("atm_qmix",),
        ("mappo_tuned",),
        ("mamba",),
        ("matwm",),
        ("mbvd",),
    ],
    ids=str,
)
def test_a_team_takes_the_actions_of_the_runs_own_test(lively, words, monkeypatch):
    run = lively(*words)
    batch = own_test(run)
    monkeypatch.setattr(team_module, "SLOTS", 5)
    monkeypatch.setitem(envs.REGISTRY, "sc2sim", None)
    team = mact.load(run.folder).team()
    assert len(batch["actions"].unique()) > 2
    for episode, length in enumerate(batch["filled"].sum((1, 2))):
        team.reset()
        for t in range(length):
            obs, masks = (batch[key][episode, t].tolist() for key in ("obs", "avail_actions"))
            assert team.act(obs, masks) == batch["actions"][episode, t, :, 0].tolist()


@pytest.mark.parametrize(
    ("suffix", "words"),
    [
        ("onnx", ("mact",)),
        pytest.param("pt2", ("qmix",), marks=slow),
        pytest.param("pt2", ("mact", "actor_input=latent"), marks=slow),
        pytest.param("onnx", ("marie", *LATENT_TOKENS), marks=slow),
        pytest.param("onnx", ("atm_qmix", "obs_last_action=True"), marks=slow),
        pytest.param("onnx", ("mappo_tuned",), marks=slow),
        pytest.param("onnx", ("iql", "agent=amrl"), marks=slow),
        pytest.param("onnx", ("mamba",), marks=slow),
        pytest.param("onnx", ("matwm",), marks=slow),
        pytest.param("pt2", ("mbvd",), marks=slow),
    ],
    ids=str,
)
def test_an_exported_team_takes_them_too_without_the_package(lively, tmp_path, suffix, words):
    run, path = lively(*words), tmp_path / f"team.{suffix}"
    batch = own_test(run)
    np.savez(
        tmp_path / "test.npz", *(batch[k] for k in ("obs", "avail_actions", "actions", "filled"))
    )
    assert main(["export", str(run.folder), "--out", str(path)]) == 0
    command = [sys.executable, "-c", WITHOUT_THE_PACKAGE, path, tmp_path / "test.npz"]
    subprocess.run(command, check=True)


@pytest.mark.parametrize("alg", ["mact", "mappo", "qmix"])
def test_only_a_team_that_is_not_greedy_samples_and_never_what_is_masked(trained, alg):
    masks = [[0, 1, 1, 1, 1, 1, 0, 0, 0]] * 3

    def first_actions(**how):
        team = trained(alg).team(**how)
        return [(team.reset(), *team.act(np.ones((3, 30)), masks)) for _ in range(40)]

    assert len(set(first_actions())) == 1
    sampled = first_actions(greedy=False, seed=1)
    assert sampled == first_actions(greedy=False, seed=1) != first_actions(greedy=False, seed=2)
    assert {action for _, *actions in sampled for action in actions} <= {1, 2, 3, 4, 5}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (
            (np.ones((2, 30)),),
            r"3 rows, one an agent, of 30 numbers each. These have shape \(2, 30",
        ),
        (([[1] * 30, [1] * 30, [1]],), "3 rows"),
        ((np.full((3, 30), np.nan),), "hold nan: agent 0, column 0"),
        ((np.ones((3, 30)), np.ones((3, 8))), "masks must be 3 rows"),
        ((np.ones((3, 30)), np.eye(3, 9, -1)), "agent 0 allows no action"),
        (({"nobody": np.ones(30)},), "'nobody' is not among"),
    ],
)
def test_a_step_that_does_not_fit_is_refused(trained, given, message):
    with pytest.raises(mact.UsageError, match=message):
        trained("qmix").team().act(*given)


def test_what_cannot_be_exported_is_refused(trained, tmp_path):
    with pytest.raises(mact.UsageError, match=r"\.onnx or \.pt2"):
        trained("qmix").team().export(tmp_path / "team.pt")
    with pytest.raises(mact.UsageError, match="greedy"):
        trained("qmix").team(greedy=False).export(tmp_path / "team.pt2")
    assert not list(tmp_path.iterdir())


def test_a_team_needs_its_agent_to_be_registered(trained, monkeypatch):
    run = trained("qmix")
    monkeypatch.delitem(agents.REGISTRY, "rnn")
    with pytest.raises(mact.UsageError, match="agent, 'rnn', is not registered"):
        run.team()
