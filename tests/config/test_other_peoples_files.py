"""Configs and habits that come from pymarl2, SMACv2 and old EPyMARL."""

import pytest
import yaml
from envs.test_battle_adapters import game_files, stand_ins  # noqa: F401
from support import GreedyLearner

from mact import learners
from mact.config import build_config, rebuild_config, shipped_names
from mact.utils.errors import UsageError

PYMARL2 = {
    "name": "theirs",
    "learner": "nq_learner",
    "mac": "n_mac",
    "agent": "n_rnn",
    "agent_output_type": "q",
    "mixer": "qmix",
    "mixing_embed_dim": 32,
    "optimizer": "adam",
    "action_selector": "epsilon_greedy",
    "epsilon_start": 1,
    "epsilon_finish": 0.05,
    "epsilon_anneal_time": 100,
    "batch_size_run": 8,
    "target_update_interval": 200,
    "use_per": False,
    "per_alpha": 0.6,
}


@pytest.fixture
def as_file(tmp_path):
    def write(values):
        (path := tmp_path / "theirs.yaml").write_text(yaml.safe_dump(values))
        return str(path)

    return write


def test_pymarl2s_qmix_keeps_its_networks_and_its_schedule(as_file, tmp_path):
    config, notices = build_config(as_file(PYMARL2), "sc2sim")
    expected = {"learner": "q_learner", "mac": "basic_mac", "agent": "rnn", "use_rnn": True}
    expected |= {"optimiser": "adam", "double_q": True, "hypernet_layers": 2}
    assert config.items() >= (expected | {"target_update_interval_or_tau": 25}).items()
    assert not any("no effect" in notice for notice in notices)
    assert rebuild_config(config, tmp_path).config == config


def test_a_part_of_pymarl2_that_is_not_here_is_refused(as_file):
    with pytest.raises(UsageError, match=r"use_per=True: .* not here.*\nSet after 'with'"):
        build_config(as_file(PYMARL2), "sc2sim", ["use_per=True"])


def test_a_users_own_port_keeps_its_name_and_its_keys(as_file, monkeypatch):
    monkeypatch.setitem(learners.REGISTRY, "nq_learner", GreedyLearner)
    own = PYMARL2 | {"mac": "basic_mac", "agent": "rnn", "use_per": True, "optimizer": "sgd"}
    assert build_config(as_file(own), "sc2sim").config.items() >= own.items()


@pytest.mark.parametrize(
    ("words", "optimiser"),
    [("", "rmsprop"), ("optimiser=adam", "adam"), ("optimizer=adam", "adam")],
)
def test_optimizer_means_optimiser_and_nothing_more(as_file, words, optimiser):
    path = as_file({"extends": "qmix", "optimizer": "rmsprop"})
    config = build_config(path, "sc2sim", words.split()).config
    assert (config["optimiser"], config["use_rnn"]) == (optimiser, False)


@pytest.mark.usefixtures("stand_ins")
def test_smacv2s_own_name_is_sc2v2_with_the_packages_defaults(as_file, monkeypatch):
    monkeypatch.setattr("mact.envs.smac.smacv2.constructor_args", lambda *_: None)
    env_args = {"map_name": "10gen_zerg", "use_unit_ranges": True}
    path = as_file({"env": "sc2wrapped", "env_args": env_args, "test_nepisode": 32})
    config = build_config("qmix", path).config
    assert (config["env"], config["test_nepisode"]) == ("sc2v2", 32)
    assert config["env_args"] == env_args | {"time_limit": 200, "obs_own_pos": False}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("SimpleSpread-v0", "simple-spread-v3"),
        ("SimpleSpeakerListener-v0", "simple-speaker-listener-v4"),
        ("SimpleTag-v1", "simple-tag-v3"),
    ],
)
def test_an_old_mpe_key_points_to_todays(old, new):
    words = [f"env_args.key=mpe:{old}", "env_args.pretrained_wrapper=PretrainedTag"]
    with pytest.raises(UsageError, match=f"Use env_args.key=pz-mpe-{new},"):
        build_config("qmix", "gymma", words)


def speed_up_notices(alg, words=""):
    notices = build_config(alg, "sc2sim", words.split()).notices
    return [notice for notice in notices if "speed-up" in notice]


@pytest.mark.parametrize(("alg", "remedy"), [("qmix", 8), ("qmix_tuned", 16)])
def test_parallel_episodes_come_with_their_cost_and_its_remedy(alg, remedy):
    (notice,) = speed_up_notices(alg, "runner=parallel batch_size_run=8")
    assert "8 times fewer updates per episode" in notice
    assert notice.endswith(f"updates_per_iteration={remedy}.")
    assert not speed_up_notices(alg, "runner=parallel batch_size_run=8 updates_per_iteration=1")


def test_what_loses_no_updates_gets_no_notice():
    assert not any(map(speed_up_notices, {*shipped_names("algs")} - {"bc"}))
    assert not speed_up_notices("mact", "runner=parallel batch_size_run=8")


def test_a_seed_among_the_environments_arguments_gets_a_notice():
    notices = build_config("qmix", "sc2sim", ["env_args.seed=3"]).notices
    assert "env_args.seed has no effect: the run's seed replaces it. Use seed=3." in notices
