"""Our MAMBA and its authors' code, side by side on 3m, at the published size.

The checkout is of github.com/jbr-ai-labs/mamba. Both sides have the same random episodes.
"""

import sys
import tempfile
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, chdir
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest.mock import MagicMock, patch

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from mact.components.episode_buffer import EpisodeBatch
from mact.components.streams import Stream
from mact.utils.randomness import sample_index

from ..in_process import start_training
from ..training_runs import RESULTS, describe_machine, save

STARTS_PER_SEQUENCE = 18
TOLERANCE = 1e-4  # relative; the tables of agent indices and their KL's epsilon are not exact
# Each of our modules, and those of theirs that hold its weights, in order.
MODEL_MODULES = {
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
ACTOR_MODULES = {"logits": "feedforward_model"}
CRITIC_MODULES = {  # their critic has a further network, which it never calls
    "embedding": "embed",
    "attention": "_attention_stack",
    "head": "feedforward_model",
}


def our_learner(n_rollouts: int) -> tuple[Any, EpisodeBatch]:
    words = ["batch_size_run=40", "replay_capacity=5000", f"n_rollouts={n_rollouts}"]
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


def go_over_to_float64(ours: Any, theirs: Any) -> None:
    """In float32, rounding now and then tips a draw or a ReLU, and the two sides part."""
    torch.set_default_dtype(torch.float64)
    our_networks = (ours.mac.world_model, ours.ppo.actor, ours.ppo.critic)
    for network in (*our_networks, theirs.model, theirs.actor, theirs.critic):
        network.double()


def sample_batch(theirs: Any, n_sequences: int) -> dict[str, Tensor]:
    """From their replay, in float64. Each field is (T, B, N, ...)."""
    batch = theirs.replay_buffer.sample(n_sequences)
    return {name: field.double() for name, field in batch.items()}


def share_weights(ours: Any, theirs: Any, modules: dict[str, str]) -> list[tuple[Tensor, Tensor]]:
    """Copy theirs into ours, and return the pairs."""
    pairs: list[tuple[Tensor, Tensor]] = []
    for name, others in modules.items():
        weights = [w for other in others.split() for w in theirs.get_submodule(other).parameters()]
        pairs += zip(ours.get_submodule(name).parameters(), weights, strict=True)
    assert len(pairs) == len(list(ours.parameters()))
    for our_weight, their_weight in pairs:
        our_weight.data.copy_(their_weight)
    return pairs


def share_draws(shared: Iterable[bool], generator: torch.Generator) -> AbstractContextManager[Any]:
    """Their categorical draws take our uniform numbers, but for those that `shared` leaves out."""
    turns, spare = iter(shared), torch.Generator()

    def sample(distribution: Any) -> Tensor:
        probs = distribution.probs.detach()
        classes = sample_index(probs, generator if next(turns) else spare)
        return torch.zeros_like(probs).scatter_(-1, classes, 1)

    return patch.object(torch.distributions.OneHotCategorical, "sample", sample)


def relative_difference(ours: Tensor, theirs: Tensor) -> float:
    return ((ours - theirs).norm() / theirs.norm()).item()


def report(measure: Callable[[Path], dict[str, Any]], name: str) -> dict[str, Any]:
    """Measure the checkout that the command line names, in a scratch folder for its logs."""
    torch.set_num_threads(1)
    torch.manual_seed(0)
    np.random.seed(0)
    checkout = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        print(result := measure(checkout))
    save(result | describe_machine(), RESULTS / f"{name}.json")
    return result
