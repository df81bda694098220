import re
from pathlib import Path

import pytest
from support import TINY_MACT, make_training

from mact.config import build_config
from mact.utils.errors import UsageError

FOLLOW_THE_TASK = ("horizon", "policy_updates", "n_rollouts", "K_cpc", "use_ce_for_reward")


def config_on(map_name, *updates, alg="mact_paper", env="sc2sim"):
    return build_config(alg, env, [f"env_args.map_name={map_name}", *updates]).config


@pytest.mark.parametrize(
    ("map_name", "values"),
    [
        ("3m", (15, 4, 600, 8, False)),
        ("2m_vs_1z", (15, 4, 600, 8, True)),
        ("4m_vs_5m", (8, 10, 400, 8, False)),
        ("2s3z", (8, 10, 400, 5, False)),
        ("corridor", (5, 30, 400, 8, False)),
        ("so_many_baneling", (5, 30, 400, 5, False)),
    ],
)
def test_appendix_b(no_game, map_name, values):
    config = config_on(map_name, env="sc2")
    assert tuple(config[key] for key in FOLLOW_THE_TASK) == values
    assert not {"per_map", "per_team_size", "extends"} & config.keys()


def test_the_command_line_beats_a_maps_own_value():
    assert config_on("2s3z", "K_cpc=12")["K_cpc"] == 12


@pytest.mark.parametrize(
    ("text", "map_name", "expected"),
    [
        ("horizon: 12", "2s3z", {"horizon": 12, "K_cpc": 5, "policy_updates": 10}),
        ("t_max: 1000", "3s_vs_5z", {"t_max": 1000, "train_interval": 200}),
        ("per_team_size: {2: {K_cpc: 3, horizon: 9}}", "2s3z", {"K_cpc": 3, "horizon": 9}),
        ("horizon: 12\nper_map: {2s3z: {horizon: 7}}", "2s3z", {"horizon": 7, "K_cpc": 5}),
        ("per_map: null", "2s3z", {"K_cpc": 8, "horizon": 8}),
    ],
)
def test_a_file_beats_the_rules_of_the_one_that_it_extends(tmp_path, text, map_name, expected):
    (tmp_path / "mine.yaml").write_text(f"extends: marie\n{text}")
    assert config_on(map_name, alg=str(tmp_path / "mine.yaml")).items() >= expected.items()


def test_a_stored_config_lists_the_keys_that_followed_the_task():
    by_task = config_on("2s3z", "n_rollouts=9")["keys_set_by_task"]
    assert by_task == ["K_cpc", "horizon", "policy_updates", "segment_length"]
    assert config_on("3m", alg="mact")["keys_set_by_task"] == ["segment_length", "train_interval"]


@pytest.mark.parametrize(
    ("words", "idle"),
    [("action_agg=sum", "action_agg"), ("cpc_coef=0 K_cpc=3", "K_cpc"), ("cpc_coef=0", None)],
)
def test_a_cpc_key_that_would_do_nothing_gets_a_notice(words, idle):
    notices = build_config("mact", "sc2sim", words.split()).notices[:-1]
    assert notices == ([f"These keys have no effect on this run: {idle}."] if idle else [])


def test_marie_differs_in_two_settings():
    paper, marie = config_on("3m"), config_on("3m", alg="marie")
    differing = {key for key in paper if paper[key] != marie[key]}
    assert differing == {"name", "banner", "cpc_coef", "use_ce_for_reward"}


@pytest.mark.parametrize("alg", ["mact_paper", "mact_paper_small"])
def test_the_papers_recipe_inherits_none_of_our_departures_from_it(alg):
    page = (Path(__file__).parents[2] / "docs" / "paper.md").read_text(encoding="utf-8")
    table = page.partition("## Where `mact` departs")[2].partition("\n## ")[0]
    keys = re.findall(r"`(\w+)`", " ".join(re.findall(r"\| (`[^|]+`) \|$", table, re.M)))
    ours, theirs = config_on("3m", alg="mact"), config_on("3m", alg=alg)
    assert "tie_ratio" in keys
    assert [key for key in keys if theirs[key] == ours[key]] == []


def test_the_shipped_recipes_draw_no_notice_about_keys():
    for alg in ("mact", "mact_paper", "marie"):
        assert len(build_config(alg, "sc2sim").notices) == 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("extends: mact_papr", "Nearest valid choices: mact_paper"),
        ("extends: mact\nper_map: {3m: {K_pcc: 2}}", "Unknown key 'K_pcc'.*for this task"),
        ("extends: mact\nper_team_size: {many: {}}", "per_team_size.many"),
    ],
)
def test_mistakes_in_a_file_of_ones_own(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UsageError, match=message):
        config_on("3m", alg=str(tmp_path / "mine.yaml"))


def test_the_published_recipe_trains_when_shrunk_and_states_its_cost(caplog):
    caplog.set_level("INFO")
    smaller = [*TINY_MACT, "warmup_steps=0", "transformer_layers=2", "actor_input=latent"]
    training = make_training(*smaller, alg="mact_paper")
    training.iterate()
    assert len(training.mac.tokenizer.pieces) == 8
    assert training.mac.tokenizer.codes.shape == (1, 15, 128)
    assert training.logger.latest("token_loss") > 0
    assert "Estimated duration on this CPU" in caplog.text
