"""Box, MultiDiscrete and MultiBinary actions."""

from functools import partial
from math import log

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces
from pettingzoo import ParallelEnv
from pettingzoo.test import parallel_api_test
from support import TINY_MACT, generator
from torch.testing import assert_close

import mact
from mact.components.action_distribution import ActionDistribution
from mact.config.layers import read_updates
from mact.envs.pettingzoo.spaces import TaskSpaces

SPACES = {
    "box": [spaces.Box(np.float32([-1, 10]), np.float32([1, 40]))] * 2,
    "one number": [spaces.Box(0, 1, (1,))] * 2,
    "many": [spaces.Box(-1, 1, (5, 6))] * 2,
    "multi": [spaces.MultiDiscrete([3, 2], start=[5, 0])] * 2,
    "mixed": [spaces.Discrete(4, start=1), spaces.MultiBinary(3)],
}
TOKENS = ("world_model=token_transformer", "actor_input=latent")


class Levers(ParallelEnv):
    """An agent is paid for setting its first number high if its cue is 1, and else low."""

    possible_agents = ("a", "b")

    def __init__(self, kind):
        self.spaces = dict(zip("ab", SPACES[kind], strict=True))

    def observation_space(self, agent):
        return spaces.Box(-1, 1, (1,))

    def action_space(self, agent):
        return self.spaces[agent]

    def reset(self, seed=None, options=None):
        self.random, self.agents, self.t = np.random.default_rng(seed), ["a", "b"], 0
        return self.observe(), {agent: {} for agent in self.agents}

    def observe(self):
        self.cues = {agent: self.random.choice([-1, 1]) for agent in self.agents}
        return {agent: np.float32([cue]) for agent, cue in self.cues.items()}

    def step(self, actions):
        assert all(self.spaces[agent].contains(action) for agent, action in actions.items())
        rewards = {agent: cue * np.ravel(actions[agent])[0] for agent, cue in self.cues.items()}
        self.t += 1
        observations, ended = self.observe(), dict.fromkeys(self.agents, self.t == 4)
        self.agents = [] if self.t == 4 else self.agents
        return observations, rewards, ended, dict.fromkeys(ended, False), {a: {} for a in ended}


def train(folder, alg, kind, *words):
    small = TINY_MACT if alg == "mact" else ["batch_size_run=4", "runner=episode"]
    settings = read_updates([*small, "t_max=50", "seed=1", "test_nepisode=4", *words]).values
    return mact.train(alg, partial(Levers, kind), local_results_path=folder, **settings)


def test_parts_are_independent_by_hand():
    weights = torch.tensor([1.0, 3, 9, 1, 1, 2])
    policy = ActionDistribution(weights.log(), weights < 9, n_parts=2)
    assert_close(policy.log_prob(torch.tensor([1, 2])), torch.tensor(log(0.75 * 0.5)))
    divergence = log(0.5 / 0.25 * 0.5 / 0.75) / 2 + log(4 / 3 * 4 / 3 * 2 / 3) / 3
    assert_close(policy.divergence_from_uniform(), torch.tensor(divergence))
    many = ActionDistribution(weights.log().expand(9999, 6), (weights < 9).expand(9999, 6), 2)
    assert_close(
        many.sample(generator()).float().mean(0), torch.tensor([0.75, 1.25]), atol=0.03, rtol=0
    )


def test_bins_and_masks_by_hand():
    team = TaskSpaces(
        "ab",
        [spaces.Discrete(2)] * 2,
        [SPACES["box"][0], SPACES["multi"][0]],
        "info",
        action_bins=4,
    )
    team = TaskSpaces.from_json(team.to_json())
    actions = team.task_actions([[0, 1], [2, 1]], "ab")
    assert (actions["a"].tolist(), actions["b"].tolist()) == ([-1, 20], [7, 1])
    assert team.team_actions({"a": [0.4, 99], "b": [7, 1]}).tolist() == [[2, 3], [2, 1]]
    for mask in (([0, 1, 1], [0, 1]), [0, 1, 1, 0, 1]):
        _, masks = team.to_arrays({"b": 0}, {"b": {"action_mask": mask}})
        assert masks.astype(int).tolist() == [[1, 0, 0, 0, 1, 0, 0, 0], [0, 1, 1, 0, 0, 1, 0, 0]]
    one_part = TaskSpaces("a", [spaces.Discrete(2)], [spaces.MultiDiscrete([3])], "info")
    assert one_part.to_arrays({"a": 0}, {"a": {"action_mask": ([0, 1, 1],)}})[1].sum() == 2
    with pytest.raises(mact.UsageError, match="not in MultiDiscrete"):
        team.team_actions({"b": [4, 0]})


@pytest.mark.parametrize(
    ("kind", "words"), [*((kind, ()) for kind in SPACES), ("multi", TOKENS)], ids=str
)
def test_mact_trains_resumes_acts_and_imagines(tmp_path, kind, words):
    run = train(tmp_path, "mact", kind, *words).resume(t_max=110)
    assert len(run.metrics["cpc_loss"].values) == 2
    dream, team, task = run.imagined_env(), run.team(greedy=False), Levers(kind)
    parallel_api_test(dream)
    (observations, infos), history = task.reset(seed=0), []
    while task.agents:
        history.append(
            {"observations": observations, "actions": team.act(observations, infos=infos)}
        )
        observations, _, _, _, infos = task.step(history[-1]["actions"])
    dream.reset(options={"history": history})
    assert np.isfinite(dream.step(history[-1]["actions"])[1]["a"])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("alg", "settings"),
    [
        ("mappo_tuned", {"t_max": 500, "lr": 0.003, "runner": "episode", "batch_size_run": 4}),
        ("mact", {"t_max": 2600, "horizon": 4, "K_cpc": 4}),
    ],
)
def test_a_box_is_learnt_and_exported_in_the_tasks_own_numbers(tmp_path, alg, settings):
    task = partial(Levers, "box")
    team = mact.train(alg, task, seed=1, local_results_path=tmp_path, **settings).team()
    team.export(tmp_path / "team.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "team.onnx")
    memory = np.zeros(session.get_inputs()[2].shape, np.float32)
    for cues in np.float32([[[1], [-1]], [[-1], [-1]], [[1], [1]]]):
        inputs = {"observations": cues, "masks": np.ones((2, 14), bool), "memory": memory}
        actions, memory = session.run(None, inputs)
        np.testing.assert_array_equal(actions, team.act(cues))
        assert (actions[:, 0] * cues[:, 0] > 0.5).all()


def test_a_learner_that_cannot_take_parts_says_which_can(tmp_path):
    with pytest.raises(mact.UsageError, match=r"2 parts.*These can take them: mact.*mappo_tuned"):
        train(tmp_path, "qmix_tuned", "multi")
