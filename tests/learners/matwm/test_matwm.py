from math import log

import pytest
import torch
from support import generator, make_args, randomise
from torch import nn

from mact.components.entity_layout import EntityLayout
from mact.components.streams import Stream
from mact.config import build_config
from mact.learners.matwm.policy_update import Reinforce, return_scale
from mact.learners.matwm.recent_sequences import recent_slots, with_blank_context
from mact.learners.matwm.settings import MATWMSettings
from mact.learners.model_based.latent_imagination import LatentRollouts
from mact.modules.agents.latent_actor import LatentActor
from mact.modules.critics.latent_critics import SeparateCritics
from mact.modules.world_models.storm.model import Storm, StormSettings


def make_model(*words, n_agents=3):
    args = make_args("latent_classes=2", *words, alg="matwm")
    return Storm(EntityLayout.flat(2, n_agents, 2), StormSettings.from_args(args)).eval()


def make_stream(n_agents=3):
    """Five slots: a start, a step, the end, then another start and step. Agent 0 acts otherwise."""
    begins, continues = torch.tensor([[[1, 0, 0, 1, 0]], [[0, 1, 0, 0, 1]]]).bool()
    return Stream(
        obs=torch.tensor([0.5, 3.0]).repeat(1, 5, n_agents, 1),
        avail_actions=torch.tensor([True, False]).repeat(1, 5, n_agents, 1),
        actions=torch.eye(2)[[0, 1, 1][:n_agents]] * ~begins[..., None, None],
        rewards=torch.zeros(1, 5),
        continues=continues,
        begins=begins,
    )


@pytest.mark.parametrize("floor", [0, 1])
def test_each_loss_has_its_hand_worked_value(floor):
    model = make_model(f"kl_floor={floor}")
    with torch.no_grad():  # so that each head gives its last bias
        for weight in model.parameters():
            weight.zero_()
        model.availability_head[-1].bias += log(3)  # 3/4
        model.continuation_head[-1].bias += log(3)
        model.teammates.head.bias[1] = log(
            3
        )  # (1/4, 3/4) for the first teammate, even for the other
        model.encoder[-1].bias[1::2] = log(3)  # likewise, and the prior is even
    losses = model.losses(make_stream(), generator())
    low, high = 0.99 * 0.25 + 0.005, 0.99 * 0.75 + 0.005
    unweighted = {
        "obs_loss": 0.25 + 9,
        "reward_loss": log(len(model.reward_head.bins)),
        "discount_loss": -(2 * log(0.75) + log(0.25)) / 3,  # no step joins the two episodes
        # Agent 0's first teammate is agent 1. For the two others it is agent 0.
        "teammate_loss": (-(log(0.75) + 2 * log(0.25)) / 3 + log(2)) / 2,
    }
    avail, kl = -log(0.75) - log(0.25), 3 * (low * log(2 * low) + high * log(2 * high))
    found = {name: loss.item() for name, loss in losses.stats.items()}
    assert found == pytest.approx(unweighted | {"avail_loss": avail, "kl_loss": kl}, rel=1e-5)
    total = sum(unweighted.values()) + 0.5 * avail + (0.5 + 0.1) * max(kl, floor)
    assert losses.total.item() == pytest.approx(total)

    losses.total.backward()
    to_prior, to_encoder = 0.99 * 0.25 * 2 * (high - low), 0.99 * 3 / 16 * log(low / high)
    gradients = [model.prior.bias.grad[0].item(), model.encoder[-1].bias.grad[0].item()]
    assert gradients == pytest.approx(
        [0, 0] if floor else [0.5 * to_prior, 0.1 * to_encoder], rel=1e-5
    )


def test_the_teammates_loss_trains_their_predictor_alone():
    model = make_model()
    model.losses(make_stream(), generator()).stats["teammate_loss"].backward()
    trained = {name for name, weight in model.named_parameters() if weight.grad is not None}
    assert {name.split(".")[0] for name in trained} == {"teammates"}


@pytest.mark.parametrize(("words", "n_agents"), [(["predict_teammates=False"], 3), ([], 1)])
def test_it_can_do_without_teammates(words, n_agents):
    args = vars(make_args(alg="matwm")) | {"predict_teammates": not words}
    model = Storm(EntityLayout.flat(2, n_agents, 2), StormSettings(**args))
    assert "teammate_loss" not in model.losses(make_stream(n_agents), generator()).stats
    assert model.start(model.blank_memory(1), 0).features.shape == (1, n_agents, 12 + 8)


def test_an_agents_action_is_shifted_by_its_index():
    model, read = make_model(), []
    model.token.register_forward_pre_hook(lambda _, inputs: read.append(inputs[0]))
    model.losses(make_stream(), generator())
    assert read[0][0, 0, :, -6:].nonzero()[:, 1].tolist() == [0, 2 + 1, 4 + 1]
    assert not read[0][0, 2].any()  # the slot after the end is a blank


def test_cached_steps_equal_one_pass_and_go_on_past_the_cache():
    model, random = randomise(make_model()), generator()
    actions = make_stream().actions[:, 1]
    with torch.no_grad():
        memory = model.observe(model.blank_memory(1), 0 * actions, torch.rand(1, 3, 2), random)
        first = model.step(model.start(memory, n_steps=1), actions, random).state
        whole = type(memory)(
            torch.cat([memory.latents, first.latent[:, :, None]], 2),
            torch.cat([memory.actions, actions[:, :, None]], 2),
        )
        torch.testing.assert_close(first.features, model.start(whole, 0).features)
        second = model.step(first, actions, generator()).state
        afresh = model.step(model.start(first.window, 1), actions, generator()).state
    torch.testing.assert_close(second.features, afresh.features)


def test_sequences_do_not_overlap_and_favour_the_recent():
    random = generator()
    steps = recent_slots(50, 16, 8, 0.9, random)[:, 1:] % 50
    assert steps.shape == (6, 8)
    assert len(steps.unique()) == 48
    # Two sequences, of which the older weighs 0.5 ** 2. The newer ends at slot 3 or 4.
    ends = torch.cat([recent_slots(4, 1, 2, 0.5, random)[:, -1] for _ in range(1000)])
    assert (ends.bincount() / 1000).tolist() == pytest.approx([0, 0.1, 0.1, 0.4, 0.4], abs=0.04)


def test_an_early_start_is_preceded_by_blanks():
    stream = with_blank_context(make_stream(), context_steps=3)
    assert stream.begins[0].tolist() == [1, 1, 1, 1, 0]
    assert stream.actions[0].sum((1, 2)).tolist() == [0, 0, 0, 0, 3]
    torch.testing.assert_close(with_blank_context(make_stream(), context_steps=2), make_stream())


def test_advantages_are_scaled_by_a_percentile_range_of_at_least_one():
    returns = torch.arange(101.0)[None, :, None] * torch.tensor([1, 0.001])
    assert return_scale(returns).tolist() == pytest.approx([90, 1])


class ScalarCritic(nn.Linear):
    def forward(self, features):
        return super().forward(features)[..., 0]

    def loss(self, features, targets):
        return (self(features) - targets).square().sum(0)


def test_reinforce_has_its_hand_worked_losses():
    """One agent and two steps. A feature is its own value, and the policy is even."""
    critic = ScalarCritic(1, 1, bias=False)
    nn.init.ones_(critic.weight)
    args = make_args("gamma=0.5", "td_lambda=0.5", "critic_averaging=0.75", alg="matwm")
    reinforce = Reinforce(LatentActor.separate(1, 4, 2, 1), critic, MATWMSettings.from_args(args))
    reinforce.average_critic.weight.fill_(2)
    rollouts = LatentRollouts(
        features=torch.tensor([1.0, 2, 4]).view(1, 3, 1, 1),
        avail_actions=torch.ones(1, 2, 1, 2, dtype=torch.bool),
        actions=torch.zeros(1, 2, 1, dtype=torch.long),
        log_probs=None,
        rewards=torch.tensor([1.0, 4]).view(1, 2, 1),
        continuations=torch.tensor([0.5, 1]).view(1, 2, 1),
    )
    # Returns are 1 + (2 + 6) / 8 and 4 + 4 / 2, and the second step is reached half of the time.
    stats = {name: value.item() for name, value in reinforce.update(rollouts).items()}
    assert stats == pytest.approx(
        {
            "imagined_return": 2,
            "pg_loss": log(2) * (1 + 4 / 2) / 1.5 / (0.9 * 4),
            "policy_entropy": log(2),
            "critic_loss": ((1 + 1) + (4**2 + 2**2) / 2) / 1.5,
        }
    )
    assert reinforce.average_critic.weight.item() == pytest.approx(1.5 + critic.weight.item() / 4)


def test_each_agent_has_an_actor_and_a_critic_of_its_own():
    actor, critic = (
        randomise(LatentActor.separate(3, 4, 2, 2)),
        randomise(SeparateCritics(3, 4, 2, 1095)),
    )
    same = torch.rand(5, 1, 3).expand(-1, 2, -1)
    assert not torch.allclose(*actor.logits(same).unbind(1))
    assert not torch.allclose(*critic(same).unbind(1))
    targets = torch.rand(2, 5, 2)
    separately = critic.loss(same, targets[:1]) + critic.loss(same, targets[1:])
    torch.testing.assert_close(critic.loss(same, targets), separately)


@pytest.mark.parametrize(
    ("map_name", "expected"),
    [("3m", (16, 512)), ("2s3z", (12, 768)), ("2c_vs_64zg", (12, 768)), ("8m", (8, 1024))],
)
def test_rollouts_follow_the_teams_size(map_name, expected):
    config = build_config("matwm", "sc2sim", [f"env_args.map_name={map_name}"]).config
    assert (config["horizon"], config["n_rollouts"]) == expected
