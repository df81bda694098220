from math import e

import pytest
import torch
from support import SMALL_LAYOUT, make_args, randomise
from torch.testing import assert_close

from mact.components.entity_layout import EntityLayout
from mact.modules.agents.mact_actor import MACTActor, PolicyNetworkSettings, stack_frames
from mact.modules.critics.team_critic import TeamCritic
from mact.modules.layers import SymlogHead, TwoHotHead

EVERY_ACTION = torch.ones(5, 3, 4, dtype=torch.bool)


@pytest.fixture
def settings():
    return PolicyNetworkSettings.from_args(make_args("stacked_observations=2"))


@pytest.mark.parametrize("layout", [SMALL_LAYOUT, EntityLayout.flat(13, 3, 4)])
def test_the_actor_ignores_other_agents_and_the_critic_does_not(layout, settings):
    actor = randomise(MACTActor(layout, settings))
    critic = randomise(TeamCritic(layout, settings, two_hot=True))
    frames = torch.rand(5, 3, 2, 13)
    changed = torch.cat([frames[:, :1], torch.rand(5, 2, 2, 13)], 1)
    before, after = actor(frames, EVERY_ACTION), actor(changed, EVERY_ACTION)
    assert torch.equal(before[:, 0], after[:, 0])
    assert not torch.allclose(before[:, 1], after[:, 1])
    assert not torch.allclose(critic(frames), critic(changed))


def test_swapping_two_enemies_swaps_the_actions_aimed_at_them(settings):
    actor, frames = randomise(MACTActor(SMALL_LAYOUT, settings)), torch.rand(5, 3, 2, 13)
    torch.nn.init.zeros_(actor.action_logits.weight)
    torch.nn.init.zeros_(actor.action_logits.bias)
    swapped = frames[..., [0, 1, 5, 6, 7, 2, 3, 4, *range(8, 13)]]
    log_probs = actor(frames, EVERY_ACTION)
    assert_close(actor(swapped, EVERY_ACTION), log_probs[..., [0, 1, 3, 2]])
    assert not torch.allclose(log_probs[..., 2], log_probs[..., 3])


def test_unavailable_actions_have_no_probability(settings):
    available = torch.tensor([True, False, False, True]).expand(5, 3, 4)
    probabilities = randomise(MACTActor(SMALL_LAYOUT, settings))(torch.rand(5, 3, 2, 13), available)
    assert torch.equal(probabilities.exp() > 0, available)


def test_frames_are_stacked_oldest_first():
    frames = torch.arange(4.0).view(1, 4, 1, 1)
    assert stack_frames(frames, 2)[0, :, 0, :, 0].tolist() == [[0, 1], [1, 2], [2, 3]]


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
