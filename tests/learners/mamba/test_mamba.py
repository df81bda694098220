from math import cos, log, sin

import pytest
import torch
from support import generator, make_args
from torch import nn

from mact.components.entity_layout import EntityLayout
from mact.components.streams import Stream
from mact.learners.mamba.absorbing import with_absorbing_states
from mact.learners.mamba.policy_update import AgentwisePPO
from mact.learners.mamba.settings import MAMBASettings
from mact.learners.model_based.latent_imagination import LatentRollouts
from mact.modules.agents.latent_actor import LatentActor
from mact.modules.nn.stacks import IndexedEncoder
from mact.modules.world_models.rssm.model import RSSM, RSSMSettings


def make_model():
    args = make_args("latent_classes=2", alg="mamba")
    return RSSM(EntityLayout.flat(2, 2, 2), RSSMSettings.from_args(args)).eval()


def make_stream():
    """Five slots: a start, a step, the end, and then another start and step."""
    begins, continues = torch.tensor([[[1, 0, 0, 1, 0]], [[0, 1, 0, 0, 1]]]).bool()
    return Stream(
        obs=torch.tensor([0.5, 3.0]).repeat(1, 5, 2, 1),
        avail_actions=torch.tensor([True, False]).repeat(1, 5, 2, 1),
        actions=torch.tensor([0.0, 1.0]).repeat(1, 5, 2, 1) * ~begins[..., None, None],
        rewards=torch.tensor([[0, 0.5, 3, 0, 0]]),
        continues=continues,
        begins=begins,
    )


def test_each_loss_has_its_hand_worked_value():
    model = make_model()
    with torch.no_grad():  # so that each head gives its last bias
        for weight in model.parameters():
            weight.zero_()
        model.availability_head[-1].bias += log(3)  # 3/4
        model.continuation_head[-1].bias += log(3)
        model.action_head[-1].bias[1] = log(3)  # (1/4, 3/4)
        model.posterior[-1].bias[1::2] = log(3)  # likewise, and the prior is even
    losses = model.losses(make_stream(), generator())
    kl = 0.25 * log(0.5) + 0.75 * log(1.5)
    expected = {
        "obs_loss": (0.125 + 2.5) * 3 / 4,  # of slots 0 to 3, the end is left out
        "avail_loss": -log(0.75) - log(0.25),
        "action_loss": -log(0.75) / 3,  # of slots 1 to 3, only the first has a real action
        "reward_loss": (0.125 + 2.5) / 4,
        "discount_loss": -(log(0.75) + log(0.25)) / 2,
        "kl_loss": kl,  # the mean over groups
    }
    assert {name: loss.item() for name, loss in losses.stats.items()} == pytest.approx(expected)
    assert losses.total.item() == pytest.approx(sum(expected.values()))

    losses.stats["kl_loss"].backward()
    to_prior, to_posterior = 0.5 - 0.25, 0.25 * (log(0.5) - kl)  # at a group's first logit
    assert model.prior[-1].bias.grad[0].item() == pytest.approx(0.8 * to_prior / 3)
    assert model.posterior[-1].bias.grad[0].item() == pytest.approx(0.2 * to_posterior / 3)


def test_the_state_is_reset_where_an_episode_begins():
    hidden = make_model().filter(make_stream(), generator())[0].hidden[0]
    assert torch.equal(hidden[3], hidden[0])
    assert not torch.equal(hidden[1], hidden[0])


def test_a_reward_is_read_from_this_latent_and_the_next_hidden_state():
    model, stream, read = make_model(), make_stream(), []
    model.reward_head.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0]))
    model.losses(stream, generator())
    states, _ = model.filter(stream, generator())
    model.step(type(states)(*(part[:, 0] for part in states)), stream.actions[:, 1], generator())
    expected = torch.cat([states.latent[:, 0], states.hidden[:, 1]], -1)
    torch.testing.assert_close((read[0][:, 0], read[1]), (expected, expected))


def test_an_agents_index_is_a_sinusoid():
    indices = IndexedEncoder(n_rows=3, width=4, depth=1, n_heads=1, dropout=0).indices
    assert indices[2].tolist() == pytest.approx([sin(2), cos(2), sin(0.02), cos(0.02)])


def test_a_true_end_leads_to_two_absorbing_slots():
    stream = with_absorbing_states(make_stream(), generator())
    assert stream.has_ended[0].tolist() == [0, 0, 1, 1, 0]
    assert stream.begins[0].tolist() == [1, 0, 0, 0, 1]
    assert stream.rewards[0].tolist() == [0, 0.5, 3, 0, 0]
    assert stream.obs[0, :, 0, 1].tolist() == [3, 3, 0, 0, 3]
    assert stream.avail_actions[0, :, 0, 1].tolist() == [0, 0, 1, 1, 0]
    assert stream.actions[0, :, 0].sum(-1).tolist() == [0, 1, 1, 1, 0]

    timed_out = make_stream()._replace(continues=~make_stream().begins)
    torch.testing.assert_close(with_absorbing_states(timed_out, generator()), timed_out)


def make_ppo(*words):
    """Two agents and two steps. A feature is its own value, and the policy is even."""
    critic = nn.Sequential(nn.Linear(1, 1, bias=False), nn.Flatten(-2))
    actor = LatentActor(nn.Linear(1, 2, bias=False))
    nn.init.ones_(critic[0].weight)
    nn.init.zeros_(actor.logits.weight)
    args = make_args("gamma=0.5", "td_lambda=0.5", "ppo_epochs=1", *words, alg="mamba")
    rollouts = LatentRollouts(
        features=torch.tensor([[[1.0, 1], [2, 0], [4, 8]]])[..., None],
        avail_actions=torch.ones(1, 2, 2, 2, dtype=torch.bool),
        actions=torch.zeros(1, 2, 2, dtype=torch.long),
        log_probs=torch.full((1, 2, 2), log(0.25)),
        rewards=torch.tensor([[[0.0, 2], [1, 3]]]),
        continuations=torch.tensor([[[1, 1], [1, 0.5]]]),
    )
    return AgentwisePPO(actor, critic, MAMBASettings.from_args(args)), rollouts


def test_ppo_has_its_hand_worked_returns_and_losses():
    ppo, rollouts = make_ppo()
    returns, advantages = ppo.estimate(rollouts)
    # The last step: 2 + 4 / 2 and 2 + 8 / 4. The first: 1 + (2 + 4) / 4 and 1 + (0 + 4) / 4.
    assert returns.tolist() == [[[2.5, 2], [4, 4]]]
    deviation = (83 / 64) ** 0.5  # of 1.5, 1, 2 and 4, whose mean is 2.125
    centred = [-0.625, -1.125, -0.125, 1.875]
    assert (advantages.flatten() * deviation).tolist() == pytest.approx(centred, abs=1e-5)

    stats = {name: value.item() for name, value in ppo.update(rollouts, generator()).items()}
    assert stats == pytest.approx(
        {
            "imagined_return": 2.25,
            "pg_loss": -(1.2 * 1.875 - 2 * 1.875) / deviation / 4,  # ratios of 2, one clipped
            "policy_entropy": log(2),
            "critic_loss": (1.5**2 + 1 + 2**2 + 4**2) / 8,
        },
        abs=1e-5,
    )


def test_the_entropy_bonus_decays_with_each_minibatch(monkeypatch):
    ppo, rollouts = make_ppo("ppo_minibatch_size=1", "entropy_coef=8", "entropy_decay=0.5")
    losses = []
    monkeypatch.setattr(ppo.actor_optimiser, "step", lambda loss: losses.append(loss.item()))
    monkeypatch.setattr(ppo, "estimate", lambda _: torch.zeros(2, 1, 2, 2))
    for _ in range(2):
        ppo.update(rollouts, generator())
    assert losses == pytest.approx([-coef * log(2) for coef in (8, 4, 2, 1)])
