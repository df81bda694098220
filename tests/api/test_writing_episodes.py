import h5py
import numpy as np
import pytest
from gymnasium.spaces import Box, MultiDiscrete
from numpy.testing import assert_array_equal
from support import make_training
from zoo_tasks import Plain, Shifts

import mact
from mact.cli import main
from mact.data.logs import Logs


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "logs.h5"


@pytest.mark.parametrize("ending", ["terminated", "truncated"])
def test_a_recorder_stores_what_a_run_would_have(path, ending, monkeypatch):
    """Bob comes late and leaves early, and his actions and Ann's start at -1 and 1."""
    seeds, reset = [], Shifts.reset
    monkeypatch.setattr(Shifts, "reset", lambda self, seed: seeds.append(seed) or reset(self, seed))
    task = ("env_args.key=zoo_tasks:Shifts", f"env_args.ending={ending}", "common_reward=False")
    training = make_training(*task, alg="iql", env="pettingzoo")
    batch = training.runner.run()
    played = training.runner.fleet.groups[False].members[0].env.task.played

    with mact.Recorder(Shifts(ending), path) as env:
        n_resets = len(seeds)
        env.reset(seed=seeds[-1])
        for actions in played:
            env.step(actions)
        assert not env.agents
        assert len(seeds) == n_resets + 1
    (episode,) = Logs(path).episodes()
    for name, values in episode.items():
        end = 4 if name == "actions" else 5
        assert_array_equal(values[:end], batch[name][0, :end], name)
    assert episode["terminated"].any() == (ending == "terminated")


def test_a_recorder_loses_no_step_and_takes_no_forbidden_one(path):
    with pytest.raises(KeyboardInterrupt), mact.Recorder(task := Shifts(), path) as env:
        env.reset()
        env.reset()
        with pytest.raises(mact.UsageError, match=r"episode 0, step 0: .* of 'ann' forbids 1"):
            env.step({"ann": 1})
        env.step({"ann": 2})
        with pytest.raises(mact.UsageError, match="no action for 'bob'"):
            env.step({"ann": 2})
        env.step({"ann": 2, "bob": 0})
        env.reset()
        env.step({"ann": 3})
        raise KeyboardInterrupt
    logs = Logs(path)
    assert (logs.lengths.tolist(), logs.is_terminal.any(), len(task.played)) == ([2, 1], False, 3)
    with pytest.raises(mact.UsageError, match="never overwritten"):
        mact.Recorder(Plain(), path)
    with pytest.raises(mact.UsageError, match="wraps a PettingZoo ParallelEnv"):
        mact.Recorder(Plain, path.with_name("other.h5"))


def test_arrays_of_any_lengths_with_continuous_actions(path):
    obs = [np.ones((3, 1, 2)), np.ones((1, 1, 2))]
    actions = [[[[-1, 0.4]], [[0.1, 9]]], [[[1, 1]]]]
    settings = {"action_space": Box(-1, 1, (2,)), "action_bins": 5, "terminated": [False, True]}
    mact.write_episodes(path, obs, actions, [[1, 2], [3]], **settings)
    first, second = (logs := Logs(path)).episodes()
    assert first["actions"][:2, 0].tolist() == [[0, 3], [2, 4]]
    assert (first["terminated"].sum(), second["terminated"].ravel().tolist()) == (0, [1, 0])
    assert second["reward"].ravel().tolist() == [3, 0]
    assert logs.env_info().items() >= {"n_actions": 10, "continuous_actions": True}.items()


def test_choices_that_only_pad_a_smaller_part_are_never_available(path):
    space = MultiDiscrete([3, 2])
    mact.write_episodes(
        path, np.ones((1, 2, 1, 4)), [[[[2, 1]]]], [[0]], action_space=space, terminated=True
    )
    assert next(Logs(path).episodes())["avail_actions"][0, 0].tolist() == [1, 1, 1, 1, 1, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"rewards": [[0, 0], [0, np.nan]]}, "reward, episode 1, step 1: column 0 holds nan"),
        ({"rewards": [[0, 0]]}, "reward has 1 episodes, and obs 2"),
        ({"rewards": [[0, 0], ["a", 0]]}, "reward, episode 1: it is not an array of numbers"),
        ({"observations": np.ones((2, 2, 1, 4))}, "obs, episode 0: it has 2 rows, .* need 3"),
        ({"observations": np.ones((2, 3, 4))}, "obs, episode 0: its shape is"),
        ({"observations": [np.ones((3, 1, n)) for n in (4, 5)]}, "obs, episode 1: a step has"),
        ({"actions": [[[0], [0]], [[0], [3]]]}, "actions, episode 1, step 1: .* not in Discrete"),
        ({"masks": np.tile([0, 1, 1], (2, 3, 1, 1))}, "actions, episode 0, .* forbids 0"),
        ({"masks": np.ones((2, 3, 1, 2))}, "avail_actions, episode 0: .* end in 3 actions"),
    ],
)
def test_bad_arrays_leave_no_file(path, changes, message):
    arrays = {"observations": np.ones((2, 3, 1, 4)), "actions": np.zeros((2, 2, 1))}
    arrays |= {"rewards": np.zeros((2, 2)), "action_space": 3, "terminated": False}
    with pytest.raises(mact.UsageError, match=message):
        mact.write_episodes(path, **arrays | changes)
    assert not path.exists()


def test_record_writes_the_teams_test_episodes_in_pymarls_form(trained, path, capsys):
    run = trained("qmix")
    command = ["record", str(run.folder), "--episodes", "3", "--out", str(path)]
    assert main(command) == 0
    with h5py.File(path) as file:
        assert {name: (field.shape[2:], field.dtype) for name, field in file.items()} == {
            "obs": ((3, 30), "f4"),
            "state": ((21,), "f4"),
            "actions": ((3, 1), "i8"),
            "actions_onehot": ((3, 9), "f4"),
            "avail_actions": ((3, 9), "i4"),
            "reward": ((1,), "f4"),
            "terminated": ((1,), "u1"),
            "filled": ((1,), "i8"),
        }
        assert {field.shape[:2] for field in file.values()} == {(3, 61)}
        assert file["reward"][:].sum() / 3 == pytest.approx(run.evaluate(3)["return_mean"])
    assert f"3 episodes, {Logs(path).lengths.sum()} steps" in capsys.readouterr().out
    assert main(command) == 2
