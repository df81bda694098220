"""From the same weights and batch, our learners and a real EPyMARL's take the same steps.

python benchmarks/epymarl_match.py EPYMARL_CHECKOUT

EPyMARL gets its weights by loading our checkpoint, and reads its settings from its own files.
The statistics that it logs are kept, so that the tests can compare with them where it is absent.
"""

import logging
import sys
import tempfile
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
import yaml
from training_runs import RESULTS, save

from mact import controllers, learners
from mact.components.episode_buffer import EpisodeBatch
from mact.components.transforms import OneHot
from mact.config import build_config
from mact.config.layers import read_updates
from mact.run import build_scheme
from mact.utils.logging import Logger

SIZES = {"n_agents": 3, "n_actions": 5, "state_shape": 11, "obs_shape": 7}
LENGTHS = (12, 3, 9, 12, 1, 7)
N_UPDATES = 3
CASES = [
    *("qmix", "vdn", "iql", "mappo", "ippo", "maa2c", "ia2c"),
    *(f"{name} common_reward=False" for name in ("iql", "mappo", "ippo", "maa2c", "ia2c")),
    "qmix use_rnn=True obs_last_action=True target_update_interval_or_tau=2",
    "qmix hypernet_layers=1 double_q=False target_update_interval_or_tau=0.3",
    "vdn standardise_rewards=False obs_agent_id=False grad_norm_clip=0.1",
    "mappo standardise_returns=True obs_individual_obs=True obs_last_action=True",
    "ippo add_value_last_step=False use_rnn=False eps_clip=0.001 q_nstep=1",
    "maa2c standardise_returns=True q_nstep=20 target_update_interval_or_tau=2",
]


def random_episodes(common_reward: bool) -> EpisodeBatch:
    random, scheme = np.random.default_rng(0), build_scheme(SIZES, common_reward)
    preprocess = {"actions": ("actions_onehot", [OneHot(SIZES["n_actions"])])}
    groups = {"agents": SIZES["n_agents"]}
    batch = EpisodeBatch(scheme, groups, len(LENGTHS), max(LENGTHS) + 1, preprocess=preprocess)
    for episode, length in enumerate(LENGTHS):
        slots = slice(length + 1)
        values = {
            key: random.normal(size=batch[key][episode, slots].shape)
            for key in ("state", "obs", "reward", "avail_actions")
        }
        scores = values["avail_actions"]
        values["actions"] = scores.argmax(-1)
        values["avail_actions"] = scores >= scores.mean(-1, keepdims=True)
        values["reward"][length] = 0
        values["terminated"] = np.arange(length + 1) == length - 1
        batch.update(values, episode, slots)
    return batch


def build_learner(registries: tuple[Any, Any], config: dict[str, Any], batch: EpisodeBatch) -> Any:
    fixed = {"seed": 1, "use_cuda": False, "device": "cpu", "learner_log_interval": 0}
    args = SimpleNamespace(**config | SIZES | fixed)
    mac = registries[0].REGISTRY[args.mac](batch.scheme, batch.groups, args)
    logger = Logger(logging.getLogger())
    return registries[1].REGISTRY[args.learner](mac, batch.scheme, logger, args)


def our_learner(case: str) -> tuple[Any, EpisodeBatch]:
    name, *words = case.split()
    task = "env_args.key=lbforaging:Foraging-5x5-2p-1f-v3"  # only so that the config is whole
    config = build_config(name, "gymma", [task, *words]).config
    batch = random_episodes(config["common_reward"])
    return build_learner((controllers, learners), config, batch), batch


def logged_by(learner: Any, batch: EpisodeBatch) -> dict[str, list[float]]:
    for update in range(N_UPDATES):
        learner.train(batch, update, update)
    return {name: [value for _, value in points] for name, points in learner.logger.stats.items()}


def weights(learner: Any) -> torch.Tensor:
    networks = (learner.mac, getattr(learner, "mixer", None), getattr(learner, "critic", None))
    return torch.cat([p.detach().flatten() for net in networks if net for p in net.parameters()])


def compare(case: str, source: Path) -> dict[str, Any]:
    ours, batch = our_learner(case)
    name, *words = case.split()
    config: dict[str, Any] = {}
    for file in ("default.yaml", f"algs/{name}.yaml"):
        config |= yaml.safe_load((source / "config" / file).read_text())
    registries = (import_module("controllers"), import_module("learners"))
    theirs = build_learner(registries, config | read_updates(words).values, batch)
    with tempfile.TemporaryDirectory() as folder:
        ours.save_models(folder)
        theirs.load_models(folder)
    # Loading leaves EPyMARL's target mixer and old policy random.
    theirs._update_targets_hard()
    if hasattr(theirs, "old_mac"):
        theirs.old_mac.load_state(theirs.mac)

    start = weights(ours)
    our_stats, their_stats = logged_by(ours, batch), logged_by(theirs, batch)
    if our_stats.keys() != their_stats.keys():
        raise ValueError(f"{case} logs {sorted(our_stats)}, not {sorted(their_stats)}")
    gaps = [np.subtract(our_stats[key], their_stats[key]) for key in their_stats]
    step = (weights(theirs) - start).norm()
    return {
        "weight_gap_over_step": ((weights(ours) - weights(theirs)).norm() / step).item(),
        "largest_statistic_gap": np.abs(gaps).max(),
        "epymarl_statistics": {key: np.round(v, 6).tolist() for key, v in their_stats.items()},
    }


if __name__ == "__main__":
    epymarl = Path(sys.argv[1], "src")
    sys.path.insert(0, str(epymarl))
    torch.set_num_threads(1)
    results = {case: compare(case, epymarl) for case in CASES}
    save(results, RESULTS / "epymarl_match.json")
    for case, result in results.items():
        print(f"{result['weight_gap_over_step']:.0e} {result['largest_statistic_gap']:.0e} {case}")
