import json
from pathlib import Path

import pytest
import yaml

from mact.config import build_config, shipped_names
from mact.config.layers import FOLDER, merge
from mact.utils.errors import UsageError

MACT_YAML = (FOLDER / "algs" / "mact.yaml").read_text(encoding="utf-8")
ALIAS_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n},' * 30}]}}\n" for n in range(8)
)


def test_merging_is_deep_and_changes_no_layer():
    layers = [{"a": 1, "env_args": {"x": 1, "y": 1}}, {"a": 2, "env_args": {"y": 2}}]
    assert merge(layers) == {"a": 2, "env_args": {"x": 1, "y": 2}}
    assert layers[0]["env_args"] == {"x": 1, "y": 1}


def test_later_layers_win():
    config = build_config("mact", "sc2sim", ["test_interval=7", "env_args.map_name=8m"]).config
    assert config["gamma"] == 0.99  # the defaults'
    assert config["test_nepisode"] == 100  # the environment's
    assert config["t_max"] == 50_000  # the algorithm's, over the environment's
    assert config["test_interval"] == 7
    assert (config["env_args"]["map_name"], config["env_args"]["step_mul"]) == ("8m", 8)


def test_sizes_that_follow_batch_size_run():
    config = build_config("mact", "sc2sim", ["batch_size_run=8"]).config
    assert (config["buffer_size"], config["batch_size"], config["test_nepisode"]) == (8, 8, 96)


def test_values_are_stored_as_they_were_meant():
    config = build_config("mact", "sc2sim", ["t_max=5e4", "use_cuda=false", "label=7"]).config
    assert repr([config[key] for key in ("t_max", "use_cuda", "label")]) == "[50000, False, '7']"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_as_windows_saves_it_gives_the_same_config(tmp_path, encoding):
    path = tmp_path / "my algorithm.yaml"
    text = MACT_YAML.replace("tokenizer_lr: 0.0001", "tokenizer_lr: 1e-4")
    assert text != MACT_YAML
    path.write_text(text, encoding=encoding, newline="\r\n")
    assert build_config(str(path), "sc2sim") == build_config("mact", "sc2sim")


def test_a_stored_config_gives_the_same_settings_again(tmp_path):
    stored = build_config("mact", "sc2sim", ["env_args.map_name=8m", "seed=3"]).config
    (path := tmp_path / "config.json").write_text(json.dumps(stored))
    del stored["keys_set_by_task"]  # they are now given
    assert build_config(str(path), "sc2sim").config == stored


def test_without_the_game_sc2_is_exactly_the_simulator_and_says_so(no_game):
    fallback, direct = build_config("mact", "sc2"), build_config("mact", "sc2sim")
    assert fallback.config == direct.config
    assert (fallback.config["env"], fallback.config["simulator_version"]) == ("sc2sim", 3)
    assert "not installed" in fallback.notices[0]
    assert fallback.notices[1:] == direct.notices


@pytest.mark.parametrize(
    ("update", "message"),
    [
        ("k_cpc=3", "Unknown key 'k_cpc' after 'with'. Nearest valid choices: K_cpc"),
        ("lr=0.1", "never read 'lr'.*actor_lr"),
        ("env_args.mapname=3m", "mapname.*map_name"),
        ("env_args.map_name=3mm", "3mm.*3m"),
        ("learner=mact", "Unknown learner 'mact'.*mact_learner"),
        ("tokenizer=vqvae", "Unknown tokenizer.*vq"),
        ("runner=paralel", "Unknown runner.*parallel"),
        ("K_cpc=0", "K_cpc=0: .*greater than 0"),
        ("transformer_width=33", "multiple of transformer_heads"),
        (
            "transformer_heads=3",
            "mact.yaml: transformer_width\nSet after 'with': transformer_heads",
        ),
        ("buffer_size=32", "equal to batch_size_run"),
        ("common_reward=False", "common_reward=False"),
        ("render=True", "mact watch"),
        ("evaluate=True", "needs a checkpoint_path"),
        ("checkpoint_path=nowhere", "not a folder"),
        ("t_max.x=1", "t_max="),
        ("t_max", "KEY=VALUE"),
        ("t_max=True", "t_max=True: it must be a number"),
        ("actor_lr=-1e-3", "greater than 0.\nSet after 'with': actor_lr"),
        ("env_args.step_mul=0", "greater than 0.\nSet after 'with': env_args.step_mul"),
        ("env_args.x={1: 2}", "keys are text"),
        (f"local_results_path={__file__}/results", "test_config.py is not a folder"),
    ],
)
def test_mistakes_are_named(update, message):
    with pytest.raises(UsageError, match=message):
        build_config("mact", "sc2sim", [update])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (MACT_YAML + "horizn: 3\n", "Unknown key 'horizn' in .*mine.yaml.*horizon"),
        (MACT_YAML.replace("\nhorizon:", "\n#"), "lacks the key 'horizon'"),
        ("name: [", "Cannot read .*mine.yaml"),
        ("", "key: value"),
        (MACT_YAML + "gamma: 2\n", "gamma=2: .*\nSet in .*mine.yaml: gamma"),
        (MACT_YAML + "env_args: {map: 3m}\n", "map_name.*\nSet in .*mine.yaml: env_args.map$"),
        (MACT_YAML + "env_args: {map_name: 3n}\n", "3m.*\nSet in .*mine.yaml"),
        (MACT_YAML + "runner: [a]\n", "runner=.*\nSet in .*mine.yaml"),
        ("#" * 100_001, "mine.yaml.*100,000 bytes"),
        ("a: " + "[" * 21 + "]" * 21, "mine.yaml.*20 levels"),
        ("a: " + "[" * 90_000, "mine.yaml.*20 levels"),
        ("a: &a [*a]", "mine.yaml.*20 levels"),
        (ALIAS_BOMB, "mine.yaml.*10,000 keys and values"),
        ("name: !!python/name:os.system", "Cannot read"),
    ],
    ids=lambda text: text[-20:],
)
def test_mistakes_in_a_file_are_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text, encoding="utf-8")
    with pytest.raises(UsageError, match=message):
        build_config(str(tmp_path / "mine.yaml"), "sc2sim")


def test_a_learner_that_declares_nothing_may_have_any_key_in_its_file(greedy):
    assert build_config(greedy, "sc2sim", ["epsilon_start=0.5"]).config["epsilon_start"] == 0.5
    with pytest.raises(UsageError, match="epsilon_start"):
        build_config(greedy, "sc2sim", ["epsilon_strat=0.5"])
    assert build_config(greedy, "sc2sim", ["new=1"], allow_new_keys=True).config["new"] == 1


@pytest.mark.parametrize(
    "path",
    sorted({*FOLDER.rglob("*.yaml")} - {*FOLDER.glob("sweeps/*")}),
    ids=lambda path: path.name,
)
def test_every_shipped_value_is_explained(path: Path):
    for line in path.read_text(encoding="utf-8").splitlines():
        entry = yaml.safe_load(line)
        is_heading_or_rule = line == "env_args:" or line.endswith("}")
        assert entry is None or " # " in line or is_heading_or_rule, line


@pytest.mark.parametrize("alg", sorted({*shipped_names("algs")} - {"bc"}))  # it needs data
def test_every_key_of_a_shipped_algorithm_is_read(alg):
    assert not any("no effect" in notice for notice in build_config(alg, "sc2sim").notices)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("qmix mixer=qmx", "Unknown mixer 'qmx'.*qmix"),
        ("qmix agent=gru", "Unknown agent 'gru'"),
        ("mappo critic_type=cv", "Unknown critic_type 'cv'.*cv_critic"),
        ("qmix epochs=2", "never read 'epochs'"),
        ("qmix agent=atm hidden_dim=32", "never read 'hidden_dim'"),
        ("mappo_tuned q_nstep=3", "never read 'q_nstep'"),
        ("vdn common_reward=False", "needs common_reward=True"),
        ("qmix action_selector=soft_policies", "agent_output_type='q'"),
        ("mappo minibatches=11", "cannot exceed batch_size"),
        ("atm_qmix atm_heads=5", "multiple of atm_heads"),
        ("qmix hypernet_layers=3", "hypernet_layers=3"),
        ("qmix target_update_interval=soon", "target_update_interval='soon'"),
    ],
)
def test_mistakes_with_a_baseline_are_named(command, message):
    alg, *updates = command.split()
    with pytest.raises(UsageError, match=message):
        build_config(alg, "sc2sim", updates)


def test_atm_is_refused_where_there_is_no_entity_layout(door):
    with pytest.raises(UsageError, match="declares no entity layout"):
        build_config("atm_qmix", door)


@pytest.mark.parametrize(
    ("update", "idle"),
    [("mixer=vdn", "hypernet_layers, mixing_embed_dim"), ("optim_alpha=0.9", "optim_alpha")],
)
def test_a_key_that_is_accepted_but_has_no_effect_gets_a_notice(update, idle):
    notice = f"These keys have no effect on this run: {idle}."
    assert notice in build_config("qmix", "sc2sim", [update]).notices


@pytest.mark.parametrize(
    ("updates", "expected"),
    [
        ("", (True, "rmsprop", 32, 200)),
        ("batch_size_run=8", (True, "rmsprop", 32, 25)),  # pymarl counts episodes, not updates
        ("optimiser=adam use_rnn=False hidden_dim=16", (False, "adam", 16, 200)),
        ("target_update_interval=50 rnn_hidden_dim=8", (True, "rmsprop", 8, 50)),
    ],
)
def test_pymarls_key_names_imply_its_agent_and_optimiser(tmp_path, updates, expected):
    kept = ("name", "learner", "agent_output", "action_selector", "epsilon", "double_q", "mixer")
    lines = (FOLDER / "algs" / "vdn.yaml").read_text().splitlines()
    theirs = ["rnn_hidden_dim: 32", "target_update_interval: 200"]
    path = tmp_path / "pymarl.yaml"
    path.write_text("\n".join([*(line for line in lines if line.startswith(kept)), *theirs]))
    config = build_config(str(path), "sc2sim", updates.split()).config
    keys = ("use_rnn", "optimiser", "hidden_dim", "target_update_interval_or_tau")
    assert tuple(config[key] for key in keys) == expected
