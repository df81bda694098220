"""MAMBA, MATWM and MBVD from Python. Their teams and exports are in test_team.py."""

import pytest
from pettingzoo.test import parallel_api_test

import mact
from mact.cli import main

both = pytest.mark.parametrize("alg", ["mamba", "matwm"])


@both
def test_its_model_is_scored_and_can_be_stepped_past_its_horizon(trained, alg):
    run = trained(alg, "label=lively")
    assert run.metrics["test_obs_error_H"].values[-1] > 0
    dream = run.imagined_env()
    parallel_api_test(dream, num_cycles=5)
    obs, infos = dream.reset(seed=1)
    step = {"observations": obs, "infos": infos, "actions": dict.fromkeys(obs, 1)}
    dream.reset(options={"history": 12 * [step]})
    for _ in range(2 * run.config["segment_length"]):
        dream.agents = list(dream.possible_agents)  # whether or not it has imagined an end
        obs, *_ = dream.step(step["actions"])
    assert all(dream.observation_space(agent).contains(seen) for agent, seen in obs.items())


def test_mbvd_has_no_model_of_the_task(trained):
    with pytest.raises(mact.UsageError, match="mbvd learns no world model of observations"):
        trained("mbvd", "label=lively").imagined_env()


@pytest.mark.slow
@both
def test_it_is_drawn_beside_what_it_imagined(trained, alg, tmp_path):
    assert main(["watch", str(trained(alg, "label=lively").folder), "--out", str(tmp_path)]) == 0
    assert {path.name for path in tmp_path.iterdir()} == {"battle.gif", "imagined.gif"}
