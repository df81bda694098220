"""Small tasks, a small MACT and an EPyMARL-style learner for the tests to share."""

import json
import logging
import time
from pathlib import Path
from types import SimpleNamespace

import psutil
import torch

from mact.components.entity_layout import NO_TARGET, EntityGroup, EntityLayout
from mact.components.segments import RECALLED_ACTIONS
from mact.config import build_config
from mact.modules.views import AgentView
from mact.run import Training
from mact.utils.logging import Logger

EPYMARL_SAMPLES = Path(__file__).parents[2] / "shared" / "epymarl-sample"
LBF = "env_args.key=lbforaging:Foraging-8x8-2p-2f-coop-v3"

TINY_MACT = [
    "warmup_steps=40",
    "train_interval=60",
    "tokenizer_updates=2",
    "world_model_updates=2",
    "policy_updates=1",
    "codebook_size=16",
    "token_width=8",
    "flat_width=16",
    "transformer_width=16",
    "policy_width=16",
    "entity_width=8",
    "cpc_width=8",
    "world_model_batch_size=4",
    "n_rollouts=4",
    "horizon=4",
    "K_cpc=3",
    "replay_capacity=2000",
    "test_nepisode=4",
    "learner_log_interval=1",
    "precision=float32",
]

WORLD_MODELS = (
    "world_model=transformer",
    "use_entity_layout=False",
    "world_model=token_transformer",
)

TINY_LATENT = (
    "warmup_steps=40 train_interval=40 world_model_updates=2 policy_updates=1 latent_groups=3 "
    "latent_classes=4 model_width=8 policy_width=8 transformer_heads=2 transformer_layers=1 "
    "world_model_batch_size=3 segment_length=8 n_rollouts=5 horizon=3 replay_capacity=2000 "
    "learner_log_interval=1"
)
TINY_RIVALS = {
    "mamba": f"{TINY_LATENT} ppo_epochs=2".split(),
    "matwm": f"{TINY_LATENT} transformer_width=8 teammate_width=4 context_steps=2".split(),
    "mbvd": ["batch_size=2", "hidden_dim=8", "model_width=8", "agent_latent_width=2"],
}

AS_IN_THE_PAPER = (
    "world_model=token_transformer use_entity_layout=False n_tokens=4 piece_width=null "
    "use_ce_for_reward=False use_ce_for_value=False stacked_observations=2"
)
WORLD_MODEL_LEARNERS = (
    ("mact", ""),
    ("mact", "use_entity_layout=False"),
    ("mact", "actor_input=latent cpc_mode=team"),
    ("mact", AS_IN_THE_PAPER),
    ("mamba", ""),
    ("matwm", ""),
)

# Columns: 2 own, 2 enemies of 3, 2 allies of 2, 1 own. Actions 2 and 3 aim at the enemies.
SMALL_LAYOUT = EntityLayout(
    obs_size=13,
    groups=(
        EntityGroup("enemy", 2, 2, ("dx", "dy", "health")),
        EntityGroup("ally", 8, 2, ("dx", "dy")),
    ),
    action_targets=((NO_TARGET, NO_TARGET, 0, 1),) * 3,
)


def make_args(*updates, alg="mact", env="sc2sim"):
    tiny = TINY_MACT if alg == "mact" else TINY_RIVALS.get(alg, ())
    words = ["seed=1", "use_cuda=False", *tiny, *updates]
    return SimpleNamespace(**build_config(alg, env, words).config, device="cpu")


def make_training(*updates, **files):
    return Training(make_args(*updates, **files), Logger(logging.getLogger("test")))


def generator(seed=0):
    return torch.Generator().manual_seed(seed)


def random_view(*shape):
    """Of SMALL_LAYOUT, without tokens."""
    obs, last_seen = torch.rand(2, *shape, 3, 13)
    actions, clock = torch.randint(4, (*shape, 3, RECALLED_ACTIONS)), torch.randint(9, (*shape, 3))
    return AgentView(torch.zeros(*shape, 3, 0), obs, last_seen, actions, clock)


def randomise(module):
    """Layers that start at zero would make independence tests pass for the wrong reason."""
    with torch.no_grad():
        for parameter in module.parameters():
            parameter.add_(0.1 * torch.randn_like(parameter))
    return module


def read(run, name):
    return json.loads((run / f"{name}.json").read_text())


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return found


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def curves(logger):
    return {key: points for key, points in logger.stats.items() if not key.endswith("_seconds")}


class GreedyLearner:
    """Regresses Q-values on the immediate reward, using only what EPyMARL gives a learner."""

    def __init__(self, mac, scheme, logger, args):
        self.mac, self.logger, self.calls, self.tests = mac, logger, [], []
        self.optimiser = torch.optim.Adam(mac.parameters(), args.lr)

    def train(self, batch, t_env, episode_num):
        self.calls.append((batch.batch_size, t_env, episode_num))
        self.mac.init_hidden(batch.batch_size)
        values = torch.stack([self.mac.forward(batch, t) for t in range(batch.max_seq_length)], 1)
        errors = values.gather(3, batch["actions"])[:, :-1, :, 0] - batch["reward"][:, :-1]
        self.optimiser.zero_grad()
        errors.square().mean().backward()
        self.optimiser.step()

    def observe_test(self, batch, t_env):
        self.tests.append((batch.batch_size, t_env))

    def save_models(self, path):
        self.mac.save_models(path)

    def load_models(self, path):
        self.mac.load_models(path)


GREEDY_YAML = """
name: greedy
learner: greedy_learner
agent_output_type: q
action_selector: epsilon_greedy
epsilon_start: 1.0
epsilon_finish: 0.1
epsilon_anneal_time: 300
evaluation_epsilon: 0.0
use_rnn: True
mask_before_softmax: False
use_cuda: False
batch_size: 4
"""
