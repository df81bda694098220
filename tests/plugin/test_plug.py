"""Against a stand-in checkout. benchmarks/fidelity/epymarl_plug.py uses a real one."""

import json
import subprocess
import sys

import pytest
import yaml
from support import TINY_MACT, TINY_RIVALS

from mact.cli import main
from mact.config import build_config
from mact.plugin import register
from mact.plugin.checkout import ALGORITHMS
from mact.utils.errors import UsageError

# It gives components only what EPyMARL does: its keys, its build order and one call per episode.
MAIN = """
import json, sys, torch, yaml
from types import SimpleNamespace as Namespace
import controllers, envs, learners, modules.agents
from mact.components.episode_buffer import EpisodeBatch
from mact.components.task import build_scheme
from mact.components.transforms import OneHot

flags = dict(word.split("=") for word in sys.argv[1:])
config = {"seed": 1, "device": "cpu"}
for name in ("default", "envs/" + flags.pop("--env-config"), "algs/" + flags.pop("--config")):
    config |= yaml.full_load(open(f"src/config/{name}.yaml", encoding="ascii"))
assert flags.keys() <= config.keys()
args = Namespace(**config | {key: yaml.safe_load(text) for key, text in flags.items()})

env = envs.REGISTRY[args.env](**args.env_args, common_reward=True, reward_scalarisation="sum")
info, logged = env.get_env_info(), {}
args.n_agents, args.n_actions = info["n_agents"], info["n_actions"]
scheme, groups = build_scheme(info, True), {"agents": args.n_agents}
args.state_shape = info["state_shape"]
preprocess = {"actions": ("actions_onehot", [OneHot(args.n_actions)])}
new_batch = lambda: EpisodeBatch(scheme, groups, 1, info["episode_limit"] + 1, None, preprocess)
mac = controllers.REGISTRY[args.mac](new_batch().scheme, groups, args)
logger = Namespace(log_stat=lambda key, value, t: logged.update({key: value}))
logger.console_logger = Namespace(info=lambda text: None)
learner = learners.REGISTRY[args.learner](mac, scheme, logger, args)
for episode in range(4):
    batch, over = new_batch(), False
    env.reset()
    mac.init_hidden(batch_size=1)
    for t in range(batch.max_seq_length):
        batch.update({"obs": env.get_obs(), "avail_actions": env.get_avail_actions()}, ts=t)
        if over:
            break
        actions = mac.select_actions(batch, t_ep=t, t_env=0, test_mode=False)
        _, reward, over, _, _ = env.step(actions[0])
        batch.update({"actions": actions, "reward": [reward], "terminated": [over]}, ts=t)
    learner.train(batch, 0, episode)

atm = modules.agents.REGISTRY["atm"](info["obs_shape"], args)
values, _ = atm(batch["obs"][0, 0], atm.init_hidden().unsqueeze(0).expand(1, args.n_agents, -1))
print(json.dumps(logged | {"atm": list(values.shape)}))
"""
EPYMARL_DEFAULTS = """{
common_reward: True, batch_size_run: 1, gamma: 0.99, buffer_size: 32, use_cuda: False, lr: 0.0005,
optim_alpha: 0.99, optim_eps: 0.00001, grad_norm_clip: 10, learner_log_interval: 2000,
test_greedy: True, agent: rnn, hidden_dim: 64, obs_agent_id: True, obs_last_action: True}"""
FILES = {
    "main.py": MAIN,
    "learners/__init__.py": "REGISTRY = {}\n",
    "controllers/__init__.py": "REGISTRY = {}",
    "envs/__init__.py": "# Windows\r\nREGISTRY = {}\r\n",
    "modules/agents/__init__.py": "REGISTRY = {}\n",
    "config/default.yaml": EPYMARL_DEFAULTS,
    "config/algs/qmix.yaml": "name: qmix",
    "config/envs/gymma.yaml": "env: gymma",
}


@pytest.fixture
def checkout(tmp_path):
    for name, text in FILES.items():
        (tmp_path / "src" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "src" / name).write_bytes(text.encode())
    (tmp_path / "src/envs/__init__.py").chmod(0o751)
    return tmp_path


def snapshot(root):
    return {p: (p.read_bytes(), p.stat().st_mode) for p in root.rglob("*") if p.is_file()}


def test_mact_trains_there_and_atm_acts(checkout):
    assert main(["plug", str(checkout)]) == 0
    command = [sys.executable, "src/main.py", "--config=mact", "--env-config=sc2sim", *TINY_MACT]
    logged = json.loads(subprocess.check_output(command, cwd=checkout))
    assert logged["token_loss"] > 0
    assert logged["atm"] == [3, 9]


@pytest.mark.parametrize("alg", ALGORITHMS)
def test_each_file_holds_the_values_that_our_own_host_would_use(checkout, alg):
    assert main(["plug", str(checkout)]) == 0
    written = yaml.safe_load((checkout / f"src/config/algs/{alg}.yaml").read_text("ascii"))
    ours = build_config(alg, "sc2sim", ["env_args.map_name=so_many_baneling"]).config
    assert {key: ours[key] for key, value in written.items() if value is not None} == {
        key: value for key, value in written.items() if value is not None
    }
    assert {"learner", "mac", "horizon"} <= written.keys()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alg", "sizes"),
    [
        ("mact_paper_small", [word for word in TINY_MACT if "entity" not in word]),
        ("mamba_small", TINY_RIVALS["mamba"]),
        ("matwm_small", TINY_RIVALS["matwm"]),
        ("mbvd", []),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_rivals_train_there(checkout, alg, sizes):
    assert main(["plug", str(checkout)]) == 0
    command = [sys.executable, "src/main.py", f"--config={alg}", "--env-config=sc2sim", *sizes]
    assert json.loads(subprocess.check_output(command, cwd=checkout))["avail_loss"] > 0


def test_twice_changes_nothing_and_remove_restores_every_byte(checkout, capsys):
    original = snapshot(checkout)
    assert main(["plug", str(checkout)]) == 0
    plugged = snapshot(checkout)
    changed = {str(path) for path in plugged if plugged[path] != original.get(path)}
    assert {line.split()[1] for line in capsys.readouterr().out.splitlines()} == changed
    assert len(changed) == 5 + len(ALGORITHMS)
    assert main(["plug", str(checkout)]) == 0
    assert (snapshot(checkout), capsys.readouterr().out) == (plugged, "Nothing to change.\n")
    for _ in range(2):
        assert main(["plug", str(checkout), "--remove"]) == 0
        assert snapshot(checkout) == original


def test_the_users_files_and_edits_are_kept(checkout):
    theirs, edited = (
        checkout / "src/config/envs/sc2sim.yaml",
        checkout / "src/config/algs/mact.yaml",
    )
    registry = checkout / "src/controllers/__init__.py"
    theirs.write_text("env: mine")
    assert main(["plug", str(checkout)]) == 0
    for path in (edited, registry):
        path.write_bytes(path.read_bytes() + b"mine = 1\n")
    for flags in ([], ["--remove"]):
        assert main(["plug", str(checkout), *flags]) == 0
        assert theirs.read_text() == "env: mine"
        assert edited.read_bytes().endswith(b"mine = 1\n")
    assert registry.read_text() == "REGISTRY = {}\nmine = 1\n"


@pytest.mark.parametrize("name", ["envs/__init__.py", "config/default.yaml"])
def test_a_folder_that_is_not_epymarl_is_untouched(checkout, capsys, name):
    (checkout / "src" / name).write_text("something else")
    before = snapshot(checkout)
    assert main(["plug", str(checkout)]) == 2
    assert f"its src/{name} is not like EPyMARL's" in capsys.readouterr().err
    assert snapshot(checkout) == before


def test_taken_names_and_stale_rules():
    registry = {"atm": "theirs"}
    register("modules/agents", registry, simulator_version=1)
    register("envs", registry, simulator_version=1)
    assert registry["atm"] == "theirs"
    with pytest.raises(UsageError, match="run it again"):
        registry["sc2sim"](map_name="3m")
