from dataclasses import replace
from math import e

import pytest
import torch
from support import SMALL_LAYOUT, make_args, random_view, randomise
from torch.testing import assert_close

from mact.components.entity_layout import EntityLayout
from mact.modules.agents.mact_actor import MACTActor, PolicyNetworkSettings
from mact.modules.critics.team_critic import StandardisedHead, TeamCritic
from mact.modules.nn.layers import SymlogHead, TwoHotHead
from mact.modules.views import AgentView

EVERY_ACTION = torch.ones(5, 3, 4, dtype=torch.bool)


def make_settings(*updates):
    return PolicyNetworkSettings.from_args(make_args(*updates))


def act(actor, *views, available=EVERY_ACTION):
    return actor(actor.read(views), available).log_probs


@pytest.mark.parametrize("recall", [True, False])
@pytest.mark.parametrize("layout", [SMALL_LAYOUT, EntityLayout.flat(13, 3, 4)])
def test_the_actor_ignores_other_agents_and_the_critic_does_not(layout, recall):
    args = make_args(f"use_recall={recall}")
    args.entity_layout = layout
    actor = randomise(MACTActor(layout, PolicyNetworkSettings.from_args(args)))
    critic = randomise(TeamCritic(actor.input_scheme, args))
    view = random_view(5)
    pairs = zip(view, random_view(5), strict=True)
    changed = AgentView(*(torch.cat([ours[:, :1], others[:, 1:]], 1) for ours, others in pairs))
    before, after = act(actor, view), act(actor, changed)
    assert torch.equal(before[:, 0], after[:, 0])
    assert not torch.allclose(before[:, 1], after[:, 1])
    assert not torch.allclose(critic(actor.read([view])), critic(actor.read([changed])))


@pytest.mark.parametrize("field", ["last_seen", "last_actions", "clock"])
@pytest.mark.parametrize("recall", [True, False])
def test_only_an_actor_with_recall_reads_more_than_observations(field, recall):
    actor = randomise(MACTActor(SMALL_LAYOUT, make_settings(f"use_recall={recall}")))
    view = random_view(5)
    changed = view._replace(**{field: getattr(random_view(5), field)})
    assert torch.equal(act(actor, view), act(actor, changed)) != recall


def test_observations_are_stacked_oldest_first():
    settings = make_settings("use_recall=False", "stacked_observations=2")
    views = [random_view(5) for _ in range(3)]
    inputs = MACTActor(EntityLayout.flat(13, 3, 4), settings).read(views)
    assert torch.equal(inputs.own, torch.cat([views[1].obs, views[2].obs], -1))


def test_swapping_two_enemies_swaps_the_actions_aimed_at_them():
    actor, view = randomise(MACTActor(SMALL_LAYOUT, make_settings())), random_view(5)
    torch.nn.init.zeros_(actor.action_logits.weight)
    torch.nn.init.zeros_(actor.action_logits.bias)
    columns, actions = [0, 1, 5, 6, 7, 2, 3, 4, *range(8, 13)], torch.tensor([0, 1, 3, 2])
    swapped = view._replace(
        obs=view.obs[..., columns],
        last_seen=view.last_seen[..., columns],
        last_actions=actions[view.last_actions],
    )
    log_probs = act(actor, view)
    assert_close(act(actor, swapped), log_probs[..., actions])
    assert not torch.allclose(log_probs[..., 2], log_probs[..., 3])


@pytest.mark.parametrize("ordered", [True, False])
def test_only_ordered_rows_are_told_apart_by_their_places(ordered):
    enemies, allies = SMALL_LAYOUT.groups
    groups = (replace(enemies, ordered=True), replace(allies, ordered=ordered))
    actor = randomise(MACTActor(replace(SMALL_LAYOUT, groups=groups), make_settings()))
    view, columns = random_view(5), [*range(8), 10, 11, 8, 9, 12]
    swapped = view._replace(obs=view.obs[..., columns], last_seen=view.last_seen[..., columns])
    assert torch.allclose(act(actor, swapped), act(actor, view), atol=1e-4) != ordered


def test_unavailable_actions_have_no_probability():
    available = torch.tensor([True, False, False, True]).expand(5, 3, 4)
    actor = randomise(MACTActor(SMALL_LAYOUT, make_settings()))
    assert torch.equal(act(actor, random_view(5), available=available).exp() > 0, available)


def test_the_likeliest_kind_of_action_counts_all_targets_together():
    probabilities = torch.tensor([[0.1, 0.4, 0.2, 0.3], [0.1, 0.5, 0.2, 0.2]])
    kept = MACTActor(SMALL_LAYOUT, make_settings()).likeliest_kind(probabilities)
    assert torch.equal(kept, torch.tensor([[0, 0, 0.2, 0.3], [0, 0.5, 0, 0]]))


def test_a_two_hot_head_learns_the_mean_of_a_rare_large_reward():
    head, features = TwoHotHead(1), torch.ones(10, 1)
    assert head(features[0]).abs() < 1e-4
    optimiser = torch.optim.Adam(head.parameters(), 0.1)
    for _ in range(300):
        optimiser.zero_grad()
        head.loss(features, torch.tensor([0.0] * 9 + [11])).mean().backward()
        optimiser.step()
    assert head(features[0]).item() == pytest.approx(1.1, abs=0.03)


@pytest.mark.parametrize(("robust", "loss"), [(True, 2.5), (False, 9)])
def test_a_symlog_head(robust, loss):
    head = SymlogHead(1, robust)
    head.load_state_dict({"output.weight": torch.ones(1, 1), "output.bias": torch.zeros(1)})
    assert head(torch.ones(1)).item() == pytest.approx(e - 1)
    assert head.loss(torch.ones(1), torch.tensor(e**4 - 1)).item() == pytest.approx(loss)


def test_a_standardised_head_learns_in_the_units_of_recent_returns():
    """Returns of 80 and 120 have a mean of 100 and a variance of 400. A tenth of each is taken."""
    head, features = StandardisedHead(SymlogHead(1, robust=False, squashed=False)), torch.ones(1)
    head.head.output.load_state_dict({"weight": torch.ones(1, 1), "bias": torch.ones(1)})
    assert head(features) == 2
    head.follow(torch.tensor([80.0, 120, 9999]), torch.tensor([1.0, 1, 0]))
    assert head(features).item() == pytest.approx(10 + 2 * 40**0.5)
    assert head.loss(features, torch.tensor(10 + 5 * 40**0.5)).item() == pytest.approx(3**2)
