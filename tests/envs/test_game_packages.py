"""The real smac and smacv2 packages, if they are installed, on a mock of the game's process."""

import os
import signal
import subprocess
import sys
from contextlib import ExitStack, closing
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import psutil
import pytest
from support import is_running, read, wait_for

from mact.envs import REGISTRY, entity_layout, require_ability
from mact.envs.multiagentenv import EpisodeLostError
from mact.envs.smac.game_install import _has_oxwhirl_smac
from mact.utils.errors import UsageError

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the mock is the Linux game")
needs_smac = pytest.mark.skipif(not _has_oxwhirl_smac(), reason="needs oxwhirl's smac")
needs_smacv2 = pytest.mark.skipif(not find_spec("smacv2"), reason="needs smacv2")
each_package = pytest.mark.parametrize(
    "name", [pytest.param("sc2", marks=needs_smac), pytest.param("sc2v2", marks=needs_smacv2)]
)

ARGS = {"sc2": {"map_name": "3m"}, "sc2v2": {"map_name": "protoss_5_vs_5", "time_limit": 30}}
FIRST_ATTACK = 6


@pytest.fixture(autouse=True)
def game(tmp_path, monkeypatch):
    folder = tmp_path / "StarCraftII"
    (maps := folder / "Maps/SMAC_Maps").mkdir(parents=True)
    for name in ("3m", "32x32_flat"):
        (maps / f"{name}.SC2Map").touch()
    (binary := folder / "Versions/Base75689/SC2_x64").parent.mkdir(parents=True)
    binary.write_text(f"#!{sys.executable}\n{Path(__file__).with_name('mock_game.py').read_text()}")
    binary.chmod(0o755)
    monkeypatch.setenv("SC2PATH", str(folder))
    yield folder
    wait_for(lambda: not any(map(is_running, launches(folder))))


@pytest.fixture
def build():
    with ExitStack() as stack:
        yield lambda name, **args: stack.enter_context(closing(REGISTRY[name](**ARGS[name] | args)))


def launches(game):
    return list(map(int, path.read_text().split())) if (path := game / "launches").exists() else []


def attack(env):
    """One step in which all shoot at the first enemy that they can."""
    masks = np.array(env.get_avail_actions())[:, FIRST_ATTACK:]
    return env.step([FIRST_ATTACK + mask.argmax() if mask.any() else 1 for mask in masks])


def win(env):
    env.reset()
    results = [attack(env) for _ in range(3)]
    assert results[-1][2] and results[-1][4]["battle_won"]
    return sum(reward for _, reward, *_ in results)


@each_package
def test_what_is_seen_has_the_declared_sizes(build, play, name):
    args = {"obs_timestep_number": True, "obs_last_action": True, "seed": 1}
    env = build(name, **args)
    steps, info = play(env), env.get_env_info()
    assert np.shape(steps[-1].obs) == (info["n_agents"], info["obs_shape"])
    assert len(steps[-1].state_before) == info["state_shape"]
    assert entity_layout(name, ARGS[name] | args).obs_size == info["obs_shape"]


@needs_smac
def test_a_clean_win_pays_20_even_if_the_units_were_slow_to_appear(build, game):
    (game / "slow-start").touch()
    env = build("sc2")
    assert [win(env), win(env)] == pytest.approx([20, 20])
    assert len(launches(game)) == 1


@needs_smacv2
def test_damage_pays_the_same_whichever_team_was_drawn_first(build):
    average_team = 5 * (0.45 * 160 + 0.45 * 150 + 0.1 * 350)
    first_teams = set()
    for seed in (1, 2, 3):
        env = build("sc2v2", seed=seed, min_attack_range=50)
        env.reset()
        first_teams.add(sum(unit.health_max for unit in env._game.enemies.values()))
        reward = env.step([FIRST_ATTACK, 1, 1, 1, 1])[1]
        assert reward == pytest.approx(15 * 20 / (average_team + 5 * 10 + 200))
    assert len(first_teams) > 1


@each_package
@pytest.mark.parametrize("request_name", ["observation", "debug", "action"])
def test_a_crash_costs_at_most_its_episode(build, game, play, name, request_name):
    env = build(name, seed=1)
    scale = play(env) and env._game.max_reward
    (game / f"crash-at-{request_name}").touch()
    env.reset()
    if request_name == "action":
        with pytest.raises(EpisodeLostError):
            attack(env)
    play(env)
    stats = env.get_stats()
    assert (stats["battles_game"], stats["restarts"], env._game.max_reward) == (2, 1, scale)
    assert sum(map(is_running, launches(game))) == 1


@each_package
def test_a_crash_in_the_first_reset_is_made_up_for(build, game, name):
    (game / "crash-at-observation").touch()
    env = build(name)
    env.reset()
    attack(env)
    assert env.get_stats()["restarts"] == 1


@needs_smac
@needs_smacv2
def test_one_process_can_use_both_packages(build):
    for env in [build("sc2"), build("sc2v2")]:
        assert len(env.reset()[0]) == env.n_agents


@each_package
def test_a_battle_is_drawn_and_its_replay_saved(build, game, monkeypatch, name):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    for method in ("render", "save_replay"):
        require_ability(name, ARGS[name], method)
    assert not launches(game)
    env = build(name)
    env.reset(), env.render(), env.save_replay()
    picture = sys.modules["pygame"].surfarray.array3d(env._game.renderer.display)
    assert (picture == (0, 142, 0)).all(-1).any()  # an ally
    assert [path.read_bytes() for path in game.glob("Replays/*")] == [b"replay"]


@needs_smac
def test_a_machine_without_a_screen_is_told_before_any_launch(monkeypatch):
    for variable in ("DISPLAY", "WAYLAND_DISPLAY", "SDL_VIDEODRIVER"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(UsageError, match=r"no screen|No window"):
        require_ability("sc2", ARGS["sc2"], "render")


@pytest.mark.slow
@each_package
@pytest.mark.parametrize(
    ("number", "runner"),
    [(signal.SIGINT, "episode"), (signal.SIGTERM, "parallel"), (signal.SIGKILL, "episode")],
)
def test_a_run_that_is_stopped_launches_nothing_and_leaves_no_game(
    game, tmp_path, name, number, runner
):
    words = ["--config=iql", f"--env-config={name}", "with", f"runner={runner}", "test_nepisode=1"]
    words += [f"env_args.{key}={value}" for key, value in ARGS[name].items()]
    with (output := tmp_path / "output").open("w") as file:
        command = [sys.executable, "-u", "-m", "mact", *words]
        run = subprocess.Popen(command, cwd=tmp_path, stdout=file, start_new_session=True)
    try:
        wait_for(lambda: " left " in output.read_text() and launches(game)[1:])
        if number == signal.SIGTERM:  # Slurm's goes to every process of a job
            for process in psutil.Process(run.pid).children(recursive=True):
                process.terminate()
    finally:
        os.killpg(run.pid, number)
    assert abs(run.wait(60)) % 128 == number
    assert len(launches(game)) == 2  # one for training and one for tests
    if number != signal.SIGKILL:
        (record,) = tmp_path.rglob("run.json")
        assert read(record.parent, "run")["status"] == "INTERRUPTED"
