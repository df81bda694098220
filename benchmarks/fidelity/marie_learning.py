"""MARIE's own code, at the sizes, counts and rates of `marie_small`, on the simulator's 3m.

python -m benchmarks.fidelity.marie_learning MARIE_CHECKOUT SEED [KEY=VALUE ...]

If it learns much better than `marie_small`, the fault is ours, and not the size's. KEY is one of
ours. The checkout is of github.com/breez3young/MARIE, which needs einops, einx and tqdm.
"""

import random
import sys
import tempfile
import time
from contextlib import chdir, redirect_stdout
from functools import partial
from io import StringIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import MagicMock

import numpy as np
import torch

from mact import envs
from mact.cli.allocator import keep_freed_memory
from mact.config import build_config
from mact.envs.multiagentenv import MultiAgentEnv
from mact.utils.precision import flushed_denormals

from ..training_runs import RESULTS, add_to_saved, describe_machine

TEST_INTERVAL = 5000
GREEDY = 1e-6  # a temperature


def their_config(ours: SimpleNamespace, env: MultiAgentEnv) -> Any:
    """Their settings for SMAC, with our kind of reward head, and our sizes, counts and rates."""
    from configs.dreamer.DreamerControllerConfig import DreamerControllerConfig
    from configs.dreamer.DreamerLearnerConfig import DreamerLearnerConfig
    from environments import Env

    config = DreamerLearnerConfig()
    width, heads, dropout = ours.transformer_width, ours.transformer_heads, ours.dropout
    transformer = partial(
        config.trans_config, max_blocks=ours.horizon, num_layers=ours.transformer_layers,
        num_heads=heads, embed_dim=width, embed_pdrop=dropout, resid_pdrop=dropout,
        attn_pdrop=dropout,
    )  # fmt: skip
    perceiver = partial(
        config.perattn_config, dim=width, latent_dim=width, depth=ours.perceiver_layers - 1,
        cross_heads=heads, cross_dim_head=width // heads, latent_heads=heads,
        latent_dim_head=width // heads, attn_dropout=dropout, ff_dropout=dropout,
    )  # fmt: skip
    vars(config).update(
        vars(DreamerControllerConfig()), DEVICE="cpu", ENV_TYPE=Env.STARCRAFT,
        NUM_AGENTS=env.n_agents, IN_DIM=env.get_obs_size(), ACTION_SIZE=env.get_total_actions(),
        CONTINUOUS_ACTION=False, tokenizer_type="vq", use_ce_for_end=False,
        use_ce_for_av_action=True, use_ce_for_r=ours.use_ce_for_reward, CAPACITY=2 * ours.t_max,
        N_SAMPLES=ours.train_interval, MODEL_EPOCHS=ours.tokenizer_updates,
        WM_EPOCHS=ours.world_model_updates, EPOCHS=ours.policy_updates,
        nums_obs_token=ours.n_tokens, OBS_VOCAB_SIZE=ours.codebook_size, EMBED_DIM=ours.code_width,
        ema_decay=ours.codebook_decay, trans_config=transformer, perattn_config=perceiver,
        MODEL_BATCH_SIZE=ours.world_model_batch_size, wm_lr=ours.world_model_lr,
        HIDDEN=ours.policy_width, ACTION_HIDDEN=ours.policy_width, HORIZON=ours.horizon,
        ac_batch_size=ours.n_rollouts, PPO_EPOCHS=ours.ppo_epochs, ENTROPY=ours.entropy_coef,
        ACTOR_LR=ours.actor_lr, VALUE_LR=ours.critic_lr,
    )  # fmt: skip
    return config


def play(controller: Any, env: MultiAgentEnv) -> tuple[dict[str, np.ndarray], bool]:
    """An episode as their worker records it, and whether it was won."""
    env.reset()
    is_over, each = False, torch.ones(1, env.n_agents, 1)
    while not is_over:
        obs, masks = (
            torch.tensor(np.array([seen])) for seen in (env.get_obs(), env.get_avail_actions())
        )
        actions, _ = controller.step(obs, masks, None)
        _, reward, terminated, truncated, info = env.step(actions.argmax(-1))
        is_over = terminated or truncated
        outcome = {"reward": each * reward, "done": each * is_over, "fake": each * 0}
        controller.update_buffer(
            {"observation": obs, "avail_action": masks, "action": actions} | outcome
        )
    return controller.dispatch_buffer(), bool(info.get("battle_won"))


def train(ours: SimpleNamespace) -> dict[str, list[int]]:
    """Wins in percent at each test: of sampled actions, as they test, and of the likeliest."""
    from agent.controllers.DreamerController import DreamerController

    env, test_env = (
        envs.REGISTRY["sc2sim"](**ours.env_args | {"seed": seed})
        for seed in (ours.seed, ours.seed + 10**6)
    )
    config = their_config(ours, env)
    learner, controller = config.create_learner(), DreamerController(config)
    learner.tqdm_vis = False
    torch.autograd.set_detect_anomaly(False)  # which their learner turns on

    wins: dict[str, list[int]] = {"sampled": [], "greedy": []}
    for next_test in range(TEST_INTERVAL, ours.t_max + 1, TEST_INTERVAL):
        while learner.total_samples < next_test:
            learner.step(play(controller, env)[0])
            controller.receive_params(learner.params())
        for name, temperature in (("greedy", GREEDY), ("sampled", config.temperature)):
            controller.temp = temperature
            won = [play(controller, test_env)[1] for _ in range(ours.test_nepisode)]
            wins[name].append(round(100 * sum(won) / len(won)))
        print(next_test, wins, round(time.process_time()), file=sys.stderr)
    return wins


if __name__ == "__main__":
    checkout, seed, *changes = sys.argv[1:]
    sys.path.insert(0, str(Path(checkout).resolve()))
    sys.modules.update(dict.fromkeys(("ipdb", "gym", "torchvision"), MagicMock()))
    sys.modules["wandb"] = SimpleNamespace(log=lambda _: None)  # a mock would keep every tensor
    words = [f"seed={seed}", "env_args.map_name=3m", "t_max=50000", "use_cuda=False", *changes]
    settings = SimpleNamespace(**build_config("marie_small", "sc2sim", words).config)
    torch.set_num_threads(1)
    keep_freed_memory()
    for seed_with in (torch.manual_seed, np.random.seed, random.seed):
        seed_with(settings.seed)
    with (
        tempfile.TemporaryDirectory() as scratch,
        chdir(scratch),
        redirect_stdout(StringIO()),
        flushed_denormals(),
    ):
        run = train(settings) | {"cpu_minutes": round(time.process_time() / 60)}
    title = " ".join([f"seed={seed}", *changes])
    add_to_saved({title: run | describe_machine()}, RESULTS / "marie_learning.json")
