import shutil
import warnings

import numpy as np
import pytest
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test, parallel_seed_test
from support import TINY_MACT

import mact
from mact.config.layers import read_updates


class Dials(ParallelEnv):
    """Each agent is paid for copying its dial. Actions start at 5, and 7 is masked."""

    possible_agents = ("left", "right")

    def observation_space(self, agent):
        return spaces.Dict(dial=spaces.Discrete(2), action_mask=spaces.MultiBinary(3))

    def action_space(self, agent):
        return spaces.Discrete(3, start=5)

    def reset(self, seed=None, options=None):
        self.random, self.agents, self.t = np.random.default_rng(seed), ["left", "right"], 0
        return self.observe(), {agent: {} for agent in self.agents}

    def observe(self):
        self.dials = {agent: self.random.integers(2) for agent in self.agents}
        mask = np.array([1, 1, 0], np.int8)
        return {agent: {"dial": dial, "action_mask": mask} for agent, dial in self.dials.items()}

    def step(self, actions):
        rewards = {agent: float(actions[agent] == 5 + dial) for agent, dial in self.dials.items()}
        self.t, observations = self.t + 1, self.observe()
        ended, nothing = dict.fromkeys(self.agents, self.t == 4), dict.fromkeys(self.agents, False)
        self.agents = [] if self.t == 4 else self.agents
        return observations, rewards, ended, nothing, {agent: {} for agent in observations}


@pytest.fixture(scope="module")
def dials(tmp_path_factory):
    settings = read_updates([*TINY_MACT, "t_max=60", "seed=1"]).values
    folder = tmp_path_factory.mktemp("dials")
    with warnings.catch_warnings(action="error"):
        return mact.train("mact", lambda: Dials(), local_results_path=folder, **settings)


def test_it_passes_pettingzoos_own_tests(trained, dials):
    # As a mark, this would also fail on whatever an earlier test left to the garbage collector.
    with warnings.catch_warnings(action="error"):
        for run in (trained("mact"), mact.load(dials.folder)):
            parallel_api_test(run.imagined_env())
            parallel_seed_test(run.imagined_env)


def test_it_can_be_stepped_to_the_tasks_limit(trained):
    dream, team = trained("mact").imagined_env(), trained("mact").team()
    torch.nn.init.constant_(dream._imagination.model.outcome_head.discount.bias, 99)
    observations, infos = dream.reset()
    for _ in range(60):
        observations, rewards, ended, cut, infos = dream.step(team.act(observations, infos=infos))
    assert (any(ended.values()), all(cut.values()), dream.agents) == (False, True, [])
    assert sum(rewards.values()) == pytest.approx(infos["agent_0"]["team_reward"])
    with pytest.raises(mact.UsageError, match="call reset"):
        dream.step({})


def test_it_speaks_the_tasks_own_spaces_as_the_team_does(dials):
    run = mact.load(dials.folder)
    dream, team = run.imagined_env(), run.team()
    observations, infos = dream.reset(seed=0)
    while dream.agents:
        assert all(Dials().observation_space(a).contains(o) for a, o in observations.items())
        actions = team.act(observations, infos=infos)
        assert actions.keys() == {"left", "right"}
        assert set(actions.values()) <= {5, 6, 7}
        observations, _, _, _, infos = dream.step(actions)


def test_a_task_without_a_name_must_be_supplied_again_to_be_played(dials):
    with pytest.raises(mact.UsageError, match=r"mact\.load\(folder, env="):
        mact.load(dials.folder).evaluate(2)
    assert mact.load(dials.folder, env=Dials).evaluate(2) == dials.evaluate(2)


def test_it_goes_on_from_a_history_and_reads_its_actions(trained):
    dream, obs = trained("mact").imagined_env(), np.random.default_rng(0).random((3, 3, 30))

    def reward_after(earlier_action):
        history = [{"observations": seen, "actions": [earlier_action] * 3} for seen in obs]
        observations, _ = dream.reset(seed=0, options={"history": history})
        np.testing.assert_allclose(observations["agent_1"], obs[-1, 1], atol=1e-6)
        return dream.step(dict.fromkeys(dream.agents, 1))[-1]["agent_0"]["continuation"]

    assert reward_after(2) == reward_after(2) != reward_after(6)
    for history in ([], [obs[0]], [{"observations": obs[0]}] * 2):
        with pytest.raises(mact.UsageError, match="A history is a list of steps"):
            dream.reset(options={"history": history})
    with pytest.raises(mact.UsageError, match=r"action 9 is not in Discrete\(9\)"):
        reward_after(9)


def test_without_a_replay_or_a_model_it_says_what_is_missing(trained, tmp_path):
    with pytest.raises(mact.UsageError, match="qmix learns no world model"):
        trained("qmix").imagined_env()
    results = shutil.copytree(trained("mact").folder.parents[3], tmp_path / "results")
    shutil.rmtree(results / "sacred/mact/3m/1/resume")
    with pytest.raises(mact.UsageError, match="no real episode to start from"):
        mact.load(results / "sacred/mact/3m/1").imagined_env().reset()
