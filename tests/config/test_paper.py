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


def test_marie_differs_in_two_settings():
    paper, marie = config_on("8m"), config_on("8m", alg="marie")
    differing = {key for key in paper if paper[key] != marie[key]}
    assert differing == {"name", "banner", "cpc_coef", "use_ce_for_reward"}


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
