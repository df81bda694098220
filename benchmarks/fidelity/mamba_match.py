"""MAMBA's model losses and speed, beside those of its authors' code, at the published size on 3m.

python -m benchmarks.fidelity.mamba_match MAMBA_CHECKOUT

The checkout is of github.com/jbr-ai-labs/mamba. Both sides have the same random episodes. For the
losses they also have the same weights, a batch from the authors' replay, the same dropout masks and
the same uniform numbers behind each latent. For the times, each side runs unaltered, in turns, on
one thread.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from itertools import cycle
from pathlib import Path
from statistics import median
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock, patch

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mact.components.episode_buffer import EpisodeBatch
from mact.components.streams import Stream
from mact.utils.precision import flushed_denormals
from mact.utils.randomness import sample_index

from ..in_process import start_training
from ..training_runs import RESULTS, describe_machine, save

N_BATCHES, TIMED_UPDATES = 3, 5
IMAGINED_SEQUENCES = 10  # a quarter of the published batch, each of 18 starting states
TOLERANCE = 1e-4  # relative, in float32
LOSSES = {
    "obs_loss": "reconstruction_loss",
    "avail_loss": "av_action_loss",
    "action_loss": "info_loss",
    "reward_loss": "reward_loss",
    "discount_loss": "pcont_loss",
    "kl_loss": "div",
}
# Each of our modules, and those of theirs that hold its weights, in order.
MODULES = {
    "encoder": "observation_encoder",
    "message": "transition._rnn_input_model",
    "communication": "transition._attention_stack",
    "gru": "transition._cell",
    "prior": "transition._stochastic_prior_model",
    "posterior": "representation._stochastic_posterior_model",
    "decoder": "observation_decoder.fc1",
    "obs_head": "observation_decoder.fc2",
    "action_head": "q_features q_action",
    "reward_head": "reward_model",
    "continuation_head": "pcont",
    "availability_head": "av_action",
}


def our_learner() -> tuple[Any, EpisodeBatch]:
    words = ["batch_size_run=40", "replay_capacity=5000", f"n_rollouts={18 * IMAGINED_SEQUENCES}"]
    training = start_training("mamba", *words)
    training.learner.replay.add(episodes := training.runner.run())
    return training.learner, episodes


def their_learner(checkout: Path, episodes: EpisodeBatch) -> Any:
    """Their defaults are not the published settings, which are in files of their own."""
    sys.path.insert(0, str(checkout))
    # Their own `configs/__init__.py` would import Flatland.
    configs = ModuleType("configs")
    configs.__path__ = [str(checkout / "configs")]
    sys.modules.update(wandb=MagicMock(), configs=configs)
    from configs.dreamer.optimal.starcraft.LearnerConfig import DreamerLearnerConfig
    from environments import Env

    config = DreamerLearnerConfig()
    vars(config).update(DEVICE="cpu", ENV_TYPE=Env.STARCRAFT, CAPACITY=5000, N_SAMPLES=10**9)
    learner = config.create_learner()
    for index, n_slots in enumerate(episodes["filled"].sum((1, 2)).tolist()):
        learner.step(as_their_episode(episodes[index, : n_slots - 1]))
    return learner


def as_their_episode(episode: EpisodeBatch) -> dict[str, np.ndarray]:
    """With the two absorbing steps that their worker appends."""
    _, n_steps, n_agents, n_actions = episode["avail_actions"].shape

    def then(field: Tensor, absorbing: float) -> Tensor:
        return F.pad(field[0].float(), (0, 0, 0, 0, 0, 2), value=absorbing)

    def for_each_agent(name: str) -> Tensor:
        return episode[name][:, :, None].expand(-1, -1, n_agents, 1)

    random_actions = F.one_hot(torch.randint(n_actions, (2, n_agents)), n_actions)
    times = torch.arange(n_steps + 2)[:, None, None].expand(-1, n_agents, 1)
    fields = {
        "observation": then(episode["obs"], 0),
        "avail_action": then(episode["avail_actions"], 1),
        "action": torch.cat([episode["actions_onehot"][0], random_actions]),
        "reward": then(for_each_agent("reward"), 0),
        "done": then(for_each_agent("terminated"), 1),
        "fake": times >= n_steps,
        "last": times == n_steps + 1,
    }
    return {name: field.float().numpy() for name, field in fields.items()}


def as_stream(batch: dict[str, Tensor]) -> Stream:
    fields = {name: field.transpose(0, 1) for name, field in batch.items()}
    done, fake = (fields[name][..., 0, 0].bool() for name in ("done", "fake"))
    seen = (fields["observation"], fields["av_action"].bool(), fields["action"])
    return Stream(*seen, fields["reward"][..., 0, 0], continues=~done, begins=done & ~fake)


def paired_weights(ours: Any, theirs: Any) -> list[tuple[Tensor, Tensor]]:
    pairs: list[tuple[Tensor, Tensor]] = []
    for name, others in MODULES.items():
        weights = [w for other in others.split() for w in theirs.get_submodule(other).parameters()]
        pairs += zip(ours.get_submodule(name).parameters(), weights, strict=True)
    assert len(pairs) == len(list(ours.parameters())) == len(list(theirs.parameters()))
    return pairs


def their_losses(
    learner: Any, batch: dict[str, Tensor], seed: int
) -> tuple[Tensor, dict[str, Tensor]]:
    from agent.optim import loss

    # At each step they draw from the prior, which no loss reads, and then from the posterior.
    generators = cycle([torch.Generator(), torch.Generator().manual_seed(seed)])

    def sample(distribution: Any) -> Tensor:
        classes = sample_index(distribution.probs.detach(), next(generators))
        return F.one_hot(classes[..., 0], distribution.probs.shape[-1]).float()

    names = ("observation", "action", "av_action", "reward", "done", "fake", "last")
    with (
        patch.object(torch.distributions.OneHotCategorical, "sample", sample),
        patch.object(np.random, "randint", return_value=4),  # on which they log each loss
    ):
        total = loss.model_loss(learner.config, learner.model.train(), *map(batch.get, names))
    logged = loss.wandb.log.call_args.args[0]
    return total, {name: logged[f"Model/{theirs}"] for name, theirs in LOSSES.items()}


def compare(ours: Any, theirs: Any, seed: int) -> dict[str, Any]:
    """On their present weights, and a new batch."""
    model = ours.mac.world_model
    pairs = paired_weights(model, theirs.model)
    for our_weight, their_weight in pairs:
        our_weight.data.copy_(their_weight)
        our_weight.grad = their_weight.grad = None
    batch = theirs.replay_buffer.sample(theirs.config.MODEL_BATCH_SIZE)
    torch.manual_seed(seed)  # for dropout
    total, expected = their_losses(theirs, batch, seed)
    torch.manual_seed(seed)
    found = model.train().losses(as_stream(batch), torch.Generator().manual_seed(seed))
    (total + found.total).backward()
    gradients = ((mine.grad - other.grad).norm() / other.grad.norm() for mine, other in pairs)
    return {
        "losses": {name: [found.stats[name].item(), expected[name].item()] for name in LOSSES},
        "loss_difference": max(
            abs(found.stats[name] / expected[name] - 1).item() for name in LOSSES
        ),
        "gradient_difference": max(gradients).item(),
    }


def time_in_turns(
    ours: Callable[[], object], theirs: Callable[[], object], count: int
) -> dict[str, Any]:
    seconds: dict[str, list[float]] = {"ours": [], "theirs": []}
    for _ in range(count):
        for side, job in (("ours", flushed_denormals()(ours)), ("theirs", theirs)):
            began = time.process_time()
            job()
            seconds[side].append(round(time.process_time() - began, 3))
    ratio = median(seconds["theirs"]) / median(seconds["ours"])
    return {"cpu_seconds": seconds, "speed_ratio": round(ratio, 2)}


def measure(checkout: Path) -> dict[str, Any]:
    ours, episodes = our_learner()
    theirs = their_learner(checkout, episodes)

    def their_model_update() -> None:
        theirs.train_model(theirs.replay_buffer.sample(theirs.config.MODEL_BATCH_SIZE))

    def their_policy_update() -> None:
        theirs.train_agent(theirs.replay_buffer.sample(IMAGINED_SEQUENCES))

    # This comes first, so that the losses are compared on weights that have been trained a little.
    model = time_in_turns(ours.update_world_model, their_model_update, TIMED_UPDATES)
    matches = [compare(ours, theirs, seed) for seed in range(N_BATCHES)]
    ours.mac.world_model.eval()
    theirs.model.eval()
    policy = time_in_turns(ours.update_policy, their_policy_update, 2)
    return {"matches": matches, "model_update": model, "policy_update": policy}


if __name__ == "__main__":
    torch.set_num_threads(1)
    torch.manual_seed(0)
    np.random.seed(0)
    checkout = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        print(result := measure(checkout))
    save(result | describe_machine(), RESULTS / "mamba_match.json")
    if (
        max(max(m["loss_difference"], m["gradient_difference"]) for m in result["matches"])
        > TOLERANCE
    ):
        sys.exit("The losses or their gradients differ.")
