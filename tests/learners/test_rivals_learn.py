"""MAMBA, MATWM and MBVD solve a task whose dynamics are known."""

import numpy as np
import pytest
from support import make_training

from mact import envs
from mact.envs.multiagentenv import MultiAgentEnv


class Corridor(MultiAgentEnv):
    """Two agents each start in any of three cells, and go left, stay or go right, four times.

    A step pays 1 for each agent that begins it in the middle, so an action pays only at the next
    step. The best team expects 2 * (1/3 + 3) = 6.67, and a random one 2.67.
    """

    n_agents, episode_limit = 2, 4

    def __init__(self, seed, common_reward=True, reward_scalarisation="sum"):
        self.random = np.random.default_rng(seed)

    def reset(self, seed=None, options=None):
        self.t, self.cells = 0, self.random.integers(3, size=2)
        return self.get_obs(), {}

    def step(self, actions):
        reward = float((self.cells == 1).sum())
        self.t, self.cells = self.t + 1, (self.cells + np.asarray(actions) - 1).clip(0, 2)
        return self.get_obs(), reward, self.t == 4, False, {}

    def get_obs(self):
        return [np.append(np.eye(3)[cell], self.t / 4) for cell in self.cells]

    def get_obs_size(self):
        return 4

    def get_state(self):
        return np.concatenate(self.get_obs())

    def get_state_size(self):
        return 8

    def get_avail_actions(self):
        return [[1, 1, 1]] * 2

    def get_total_actions(self):
        return 3


RECIPES = {
    "mamba_small": "latent_classes=8 warmup_steps=300 train_interval=100 world_model_updates=90 "
    "segment_length=7 world_model_batch_size=32 world_model_lr=0.003 policy_updates=8 horizon=4 "
    "n_rollouts=80 ppo_minibatch_size=240 critic_lr=0.003 entropy_coef=0.2 t_max=900 "
    "model_width=64 ppo_epochs=5 actor_lr=0.0005",
    "matwm_small": "latent_classes=4 model_width=32 transformer_width=32 teammate_width=8 "
    "warmup_steps=200 train_interval=4 world_model_updates=3 context_steps=2 segment_length=8 "
    "world_model_batch_size=24 world_model_lr=0.002 kl_floor=0.1 policy_width=32 horizon=3 "
    "actor_lr=0.002 critic_lr=0.005 entropy_coef=0.03 t_max=1000",
    "mbvd": "optimiser=adam lr=0.003 hidden_dim=32 model_width=32 epsilon_anneal_time=600 "
    "target_update_interval_or_tau=20 t_max=800",
}


@pytest.mark.slow
@pytest.mark.parametrize("alg", RECIPES)
def test_it_finds_the_middle_of_the_corridor(alg, monkeypatch, tmp_path):
    monkeypatch.setitem(envs.REGISTRY, "corridor", Corridor)
    (path := tmp_path / "corridor.yaml").write_text("{env: corridor, test_batch_size: 50}")
    training = make_training(*RECIPES[alg].split(), "test_nepisode=200", alg=alg, env=str(path))
    while training.runner.t_env < training.args.t_max:
        training.iterate()
    training.test()
    latest = training.logger.latest
    assert latest("test_return_mean") > 6.4
    if alg != "mbvd":
        assert latest("test_obs_error_1") < latest("test_obs_error_1_repeat") / 2
