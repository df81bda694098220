"""How MAMBA acts, imagines and updates its policy, beside its authors' code.

python -m benchmarks.fidelity.mamba_policy_match MAMBA_CHECKOUT

Both sides have the same weights, and the same uniform numbers behind each draw.

Two known departures are levelled. Where an imagined mask allows nothing, their side allows the
likeliest action, as ours does. And our side normalises advantages with their function, which
divides by the sample's deviation plus 1e-4, where ours takes the population's plus 1e-6.
"""

import sys
from itertools import chain, cycle
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
from torch import Tensor

from mact.components.episode_buffer import EpisodeBatch
from mact.learners.mamba import policy_update

from . import mamba_authors as authors

N_BATCHES, MODEL_UPDATES = 3, 5


def compare_acting(ours: Any, theirs: Any, episode: EpisodeBatch, seed: int) -> float:
    """The probabilities of the actions, all along one real episode."""
    from agent.controllers.DreamerController import DreamerController

    no_noise = {"EXPL_DECAY": 1, "EXPL_NOISE": 0, "EXPL_MIN": 0}
    controller = DreamerController(SimpleNamespace(**vars(theirs.config), **no_noise))
    controller.receive_params(theirs.params())
    logits: list[Tensor] = []  # which they mask in place, after this hook has kept them
    controller.actor.register_forward_hook(lambda actor, features, out: logits.append(out[1]))
    fields: Any = {name: episode[name].double() for name in ("obs", "actions_onehot")}
    fields["avail_actions"] = episode["avail_actions"]
    steps = range(int(episode["filled"].sum()) - 1)

    # A step draws the prior's latent, the posterior's, an unmasked action and a masked one.
    draws = cycle([False, True, False, False])
    with authors.share_draws(draws, torch.Generator().manual_seed(seed)):
        for t in steps:
            controller.step(fields["obs"][:, t], fields["avail_actions"][:, t], None)
            controller.prev_actions = fields["actions_onehot"][:, t]
    ours.mac.action_selector.generator(test_mode=False).manual_seed(seed)
    ours.mac.init_hidden(1)
    found = torch.stack([ours.mac.forward(fields, t) for t in steps])
    return authors.relative_difference(found, torch.stack(logits).softmax(-1))


def their_update(learner: Any, batch: dict[str, Tensor], seed: int) -> Tensor:
    """Update actor and critic, and return the λ-returns that they were fitted to, (B, T, N)."""
    from agent.learners import DreamerLearner as module

    generator, rollouts = torch.Generator().manual_seed(seed), []
    imagine = module.actor_rollout

    def imagine_and_keep(*arguments: Any) -> Any:
        rollouts.append(imagine(*arguments))
        return rollouts[-1]

    def draw_masks(distribution: Any, shape: torch.Size) -> Tensor:
        probs = distribution.probs
        drawn = torch.rand(probs.shape, generator=generator) < probs
        likeliest = probs == probs.amax(-1, True)
        return torch.where(drawn.any(-1, True), drawn, likeliest).double()

    reading = [False, True] * len(batch["observation"])  # the prior's latent, the posterior's
    imagining = cycle([False, True, True])  # an unmasked action, a masked one, the next latent
    with (
        authors.share_draws(chain(reading, imagining), generator),
        patch.object(torch.distributions.Bernoulli, "sample", draw_masks),
        patch.object(module, "actor_rollout", imagine_and_keep),
    ):
        learner.train_agent(batch)
    *_, returns = rollouts[0]
    return returns[..., 0].unflatten(0, (-1, authors.STARTS_PER_SEQUENCE)).transpose(0, 1)


def compare(ours: Any, theirs: Any, episode: EpisodeBatch, seed: int) -> dict[str, float]:
    """Each side keeps its optimisers' moments and its entropy bonus from the batch before."""
    from agent.optim.utils import advantage

    networks = {
        "actor": authors.share_weights(ours.ppo.actor, theirs.actor, authors.ACTOR_MODULES),
        "critic": authors.share_weights(ours.ppo.critic, theirs.critic, authors.CRITIC_MODULES),
    }
    before = {name: as_vectors(pairs)[0] for name, pairs in networks.items()}
    differences = {"action_probabilities": compare_acting(ours, theirs, episode, seed)}

    # One sequence, so that both sides keep their rollouts in one order, and in one minibatch.
    batch = authors.sample_batch(theirs, 1)
    expected_returns = their_update(theirs, batch, seed)
    ours.generators["imagination"].manual_seed(seed)
    rollouts = ours.imagine(authors.as_stream(batch))
    returns, _ = ours.ppo.estimate(rollouts)
    differences["returns"] = authors.relative_difference(returns, expected_returns)
    with patch.object(policy_update, "whiten", lambda values, weights: advantage(values)):
        ours.ppo.update(rollouts, ours.generators["minibatches"])
    for name, pairs in networks.items():
        changes = as_vectors(pairs) - before[name]
        differences[f"{name}_change"] = authors.relative_difference(*changes)
    return differences


def as_vectors(pairs: list[tuple[Tensor, Tensor]]) -> Tensor:
    """Our weights and theirs, (2, W)."""
    return torch.cat([torch.stack(pair).detach().flatten(1) for pair in pairs], 1)


def measure(checkout: Path) -> dict[str, Any]:
    ours, episodes = authors.our_learner(authors.STARTS_PER_SEQUENCE)
    theirs = authors.their_learner(checkout, episodes)
    for _ in range(MODEL_UPDATES):
        theirs.train_model(theirs.replay_buffer.sample(theirs.config.MODEL_BATCH_SIZE))
    authors.share_weights(ours.mac.world_model, theirs.model, authors.MODEL_MODULES)
    authors.go_over_to_float64(ours, theirs)
    matches = [compare(ours, theirs, episodes[seed : seed + 1], seed) for seed in range(N_BATCHES)]
    return {"relative_differences": matches}


if __name__ == "__main__":
    matches = authors.report(measure, "mamba_policy_match")["relative_differences"]
    if not all(each < authors.TOLERANCE for match in matches for each in match.values()):
        sys.exit("The two sides differ.")
