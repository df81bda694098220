"""Runs that are given `data`."""

from functools import partial
from pathlib import Path

import numpy as np
import pytest
import torch
from episode_files import door_fields, store
from gymnasium.spaces import Box
from support import TINY_MACT, TINY_RIVALS, make_args, make_training
from zoo_tasks import Plain

import mact
from mact.cli import main
from mact.config.layers import read_updates
from mact.learners.offline import Offline

SMALL = {
    "mact": read_updates([*TINY_MACT, "train_interval=6", "warmup_steps=6"]).values,
    "qmix_tuned": {"batch_size": 2, "test_nepisode": 2},
}
RIVALS = {
    alg: read_updates([*words, "test_nepisode=2"]).values for alg, words in TINY_RIVALS.items()
}
for alg in ("mamba", "matwm"):
    RIVALS[alg] |= {"train_interval": None, "warmup_steps": 6}


@pytest.fixture(autouse=True)
def in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mact.learners.offline.UPDATES_A_ROUND", 2)
    monkeypatch.setattr("mact.learners.model_based.learner.HELD_OUT_BATCHES", 2)


@pytest.fixture
def logs():
    return store(Path("logs.h5"), door_fields())


def train(alg, env, **settings):
    usual = {"data": "logs.h5", "seed": 1, "offline_rounds": 3, "offline_test_interval": 2}
    return mact.train(alg, env, **(SMALL | RIVALS)[alg] | usual | settings)


def curves(run):
    return {name: curve for name, curve in run.metrics.items() if not name.endswith("_seconds")}


def numbers_in(obs):
    return set(obs[..., 0].unique().int().tolist())


@pytest.mark.parametrize(
    "alg", ["mact", *(pytest.param(a, marks=pytest.mark.slow) for a in ["qmix_tuned", *RIVALS])]
)
def test_a_run_that_was_stopped_and_extended_without_its_data_is_exact(
    alg, logs, door, monkeypatch
):
    whole = train(alg, door, t_max=9)
    assert whole.metrics["offline_test_return_mean"].steps == [2, 3]
    assert whole.metrics["test_return_mean"].steps == [0, 12]
    figure = "imagined_return" if "replay_capacity" in whole.config else "loss"
    assert whole.metrics[f"offline_{figure}"].steps == [1, 2, 3]
    assert figure in whole.metrics

    run_round = Offline.run_round

    def stop_in_the_second(self, t_env):
        run_round(self, t_env)
        if self.rounds_done == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Offline, "run_round", stop_in_the_second)
        train(alg, door, t_max=0, offline_rounds=2, checkpoint_seconds=0)
    logs.unlink()
    run = mact.load(whole.folder.with_name("2")).resume()
    assert "return_mean" not in run.metrics  # it took no step
    assert curves(run.resume(offline_rounds=3, t_max=9)) == curves(whole)
    with pytest.raises(mact.UsageError, match="already made 3, and has taken real steps since"):
        run.resume(offline_rounds=4)


@pytest.mark.slow
def test_no_test_steers_training(logs, door):
    def learnt(**tests):
        logged = curves(train("mact", door, t_max=6, **tests)).items()
        return {name: c for name, c in logged if "test" not in name and "held_out" not in name}

    assert learnt(offline_test_interval=1, test_greedy=False) == learnt(offline_test_interval=9)


def test_held_out_episodes_are_never_learnt_from_and_are_the_same_for_every_seed(logs, door):
    held_out = []
    for seed in (1, 2):
        settings = ("data=logs.h5", "held_out_share=0.3", "calibrate_units=False", f"seed={seed}")
        training = make_training(*settings, env=door)
        batch, replay = training.offline.held_out[:], training.learner.replay
        held_out.append(numbers_in(batch["obs"][:, 0]))
        assert numbers_in(replay.slots["obs"][: len(replay)]) == set(range(6)) - held_out[-1]
    assert held_out[0] == held_out[1]
    assert len(held_out[0]) == 2


def test_logged_steps_serve_as_warm_up_and_earn_no_rounds(logs, door):
    training = make_training("data=logs.h5", "warmup_steps=9", "train_interval=6", env=door)
    learner, seen = training.learner, []
    learner.update_policy = lambda: (
        seen.append((learner.from_data_alone, learner.replay.recency)) or {}
    )
    training.offline.run_round(0)
    training.iterate()
    assert seen == [(True, 1)]
    training.iterate()
    assert seen == [(True, 1), (False, 2)]


def test_matwm_favours_no_logged_episode_for_being_stored_last(door):
    store(Path("logs.h5"), door_fields([3] * 40))
    settings = ("data=logs.h5", "replay_decay=0.01", "calibrate_units=False")
    learner = make_training(*settings, alg="matwm", env=door).learner

    def episodes_drawn():
        return len(numbers_in(torch.cat([learner.sample_stream(1).obs for _ in range(40)])))

    assert episodes_drawn() < 10
    learner.from_data_alone = True
    assert episodes_drawn() > 20


def test_without_data_its_keys_leave_the_config_as_it_was():
    assert make_args(alg="matwm").offline_rounds == make_args(alg="qmix").offline_rounds


@pytest.mark.parametrize("alg", SMALL)
def test_units_come_from_the_data(alg, door):
    fields = door_fields()
    fields["reward"] = (fields["reward"] > 0) * np.float32([300, 100])
    store(Path("logs.h5"), fields)
    settings = ("data=logs.h5", "reward_scalarisation=mean", "offline_rounds=0")
    assert make_training(*settings, alg=alg, env=door).units.reward_scale == 200


def test_a_shipped_size_grows_to_hold_the_data_and_the_users_own_stands(door):
    store(Path("logs.h5"), door_fields([1] * 5001, n_slots=2))
    assert make_args("data=logs.h5", alg="qmix", env=door).buffer_size > 5001
    store(Path("logs.h5"), door_fields([3] * 6))
    training = make_training("data=logs.h5", "replay_capacity=9", env=door)
    assert training.learner.replay.slots_written == 8
    assert "replay_capacity=9 has no room for 3 of them" in training.notices[-1]


def test_with_no_environment_a_run_gives_a_team_in_the_tasks_own_terms(capsys):
    task = partial(Plain, actions=Box(-2, 2, (1,)))
    with mact.Recorder(task(), "logs.h5") as env:
        for seed in range(4):
            observations, _ = env.reset(seed=seed)
            while env.agents:
                env.step({agent: np.float32([seed - 2]) for agent in env.agents})
    assert main(["--config=mact", "with", "data=logs.h5", "offline_rounds=1", *TINY_MACT]) == 0
    assert "Result: held-out error" in capsys.readouterr().out

    run = mact.load("results/sacred/mact/Plain/1")
    before = run.team()._mac.agent.state_dict()
    assert run.resume(offline_rounds=2).metrics["held_out_obs_error_1"].steps == [2]
    after = run.team()._mac.agent.state_dict()
    assert not all(map(torch.equal, before.values(), after.values()))
    assert task().action_space(0).contains(run.team().act(observations)[0])
    assert run.imagined_env().reset()[0].keys() == {0, 1}
    with pytest.raises(mact.UsageError, match="no environment to play"):
        run.evaluate()
    assert main(["watch", str(run.folder), "--out", "seen"]) == 2

    (models,) = Path("results/models").iterdir()
    later = mact.train("mact", task, checkpoint_path=models, t_max=1, **SMALL["mact"])
    assert list(later.config["data_of_checkpoint"].values()) == [12]
    with pytest.raises(mact.UsageError, match=r"actions, episode 0: they are from Box\(-2"):
        train("mact", partial(Plain, actions=Box(-1, 1, (1,))))


@pytest.mark.slow
@pytest.mark.parametrize("alg", SMALL)
def test_a_run_with_no_environment_is_exported(alg, logs):
    team = train(alg, None).team()
    team.export("team.pt2")
    program, obs = torch.export.load("team.pt2"), torch.rand(2, 4)
    memory = torch.zeros_like(program.example_inputs[0][2])
    actions, _ = program.module()(obs, torch.ones(2, 4, dtype=bool), memory)
    assert actions.tolist() == team.act(obs.numpy())


def test_a_learner_in_epymarls_style_gets_the_data_if_it_samples_a_buffer(logs, door, greedy):
    training = make_training("data=logs.h5", alg=greedy, env=door)
    training.offline.run_round(0)
    training.iterate()
    assert training.learner.calls == [(4, 0, 0), (4, 0, 1), (4, 3, 2)]
    with pytest.raises(mact.UsageError, match="cannot use data"):
        make_args("data=logs.h5", "buffer_size=4", alg=greedy, env=door)


def test_data_that_changes_before_a_waiting_job_starts_is_refused(logs, door):
    args = make_args("data=logs.h5", env=door)
    store(logs, door_fields(seed=1))
    with pytest.raises(mact.UsageError, match="has changed"):
        mact.run.Training(args, None)


@pytest.mark.parametrize(
    ("alg", "env", "words", "message"),
    [
        ("mappo", "door", "data=logs.h5", "mappo learns only from .* its own latest policy"),
        ("mact", "door", "offline_rounds=5", "Without data"),
        ("mact", "none", "", "needs an environment, or else logged episodes"),
        ("mact", "none", "data=logs.h5 t_max=5", "no environment to take steps in"),
        ("qmix", "door", "data=logs.h5", "needs batch_size=32 episodes, and the data has 6"),
        ("mact", "sc2sim", "data=logs.h5", "obs, episode 0: it has 2 agents, and the task has 3"),
        ("mact", "door", "data=long.h5", "episode 1: it has 4 steps, and the task's limit is 3"),
        ("qmix", "door", "data=state.h5 batch_size=2", "state, episode 0: it has 5 numbers"),
        ("iql", "door", "data=logs.h5 batch_size=2 common_reward=False", "one for each agent"),
        ("mact", "sc2sim", "data=cut.h5", "terminated, episode 0: it is cut short"),
    ],
)
def test_mistakes(alg, env, words, message, logs, door):
    store(Path("long.h5"), door_fields([1, 4], n_slots=5))
    store(Path("state.h5"), door_fields() | {"state": np.ones((6, 4, 5))})
    shapes = {"obs": (3, 30), "actions": (3,), "avail_actions": (3, 9), "reward": (), "filled": ()}
    cut = {name: np.ones((1, 9, *shape)) for name, shape in shapes.items()}
    store(Path("cut.h5"), cut | {"terminated": np.zeros((1, 9))})
    with pytest.raises(mact.UsageError, match=message):
        mact.train(alg, door if env == "door" else env, **read_updates(words.split()).values)
    assert not Path("results").exists()
