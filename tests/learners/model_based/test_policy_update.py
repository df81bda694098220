from math import log

import pytest
import torch
from support import generator, make_args
from torch import nn, tensor
from torch.testing import assert_close

from mact.components.action_distribution import ActionDistribution
from mact.learners.model_based.imagination import Rollouts
from mact.learners.model_based.policy_update import PPO, Anchor, PPOSettings, survival
from mact.modules.entity_encoder import PolicyInputs
from mact.utils.rl_utils import clipped_surrogate


def test_a_step_counts_as_much_as_the_episode_is_likely_to_reach_it():
    assert survival(tensor([[0.5, 0.5, 0, 1]])).tolist() == [[1, 0.5, 0.25, 0]]


def test_clipping_removes_only_the_incentive_to_go_further():
    ratios, advantages = tensor([1.5, 1.5, 0.5, 0.5, 1.1]), tensor([2.0, -2, 2, -2, 2])
    assert_close(clipped_surrogate(ratios.log(), advantages, 0.2), tensor([2.4, -3, 1, -1.6, 2.2]))


class Table(nn.Module):
    """An actor with logits, and a critic with a value, of its own for each step and agent."""

    def __init__(self):
        super().__init__()
        self.entries = nn.Parameter(torch.zeros(3, 2, 2))

    def forward(self, inputs, avail_actions=None):
        entries = self.entries[inputs.own[:, 0, 0].long()]
        return (
            entries[:, 0, 0]
            if avail_actions is None
            else ActionDistribution(entries, avail_actions)
        )

    def loss(self, inputs, returns):
        return (self(inputs) - returns).square()


def update(continuations, second_agent_lives=True, rewards=(3.0, 1), actor=None, anchor=None):
    """One rollout of two steps, whose returns are its rewards. Both agents take 0."""
    words = ("td_lambda=1", "gamma=0", "ppo_minibatches=1", "policy_grad_clip=99")
    ppo = PPO(actor or Table(), Table(), PPOSettings.from_args(make_args(*words)))
    available = torch.ones(1, 2, 2, 2, dtype=torch.bool)
    available[:, :, 1, 1] = second_agent_lives
    rollouts = Rollouts(
        inputs=[PolicyInputs(torch.full((1, 2, 1), t), torch.zeros(1, 2, 0, 0)) for t in range(3)],
        avail_actions=available,
        actions=torch.zeros(1, 2, 2, dtype=torch.long),
        log_probs=-available.sum(-1).log(),
        rewards=tensor([rewards]),
        continuations=tensor([continuations]),
    )
    return (
        ppo.update(rollouts, generator(), anchor),
        ppo.actor.entries.grad,
        ppo.critic.entries.grad,
    )


def test_an_agent_without_a_choice_is_left_out_of_the_actors_means():
    """Advantages are +1 and -1, and d log π(0) / d logit(0) is 1/2."""
    stats, both, _ = update([1.0, 1])
    assert_close(both[:2, :, 0], tensor([[-1.0, -1], [1, 1]]) / 2 / 4)
    stats, alone, _ = update([1.0, 1], second_agent_lives=False)
    assert_close(alone[:2, :, 0], tensor([[-1.0, 0], [1, 0]]) / 2 / 2)
    assert_close(stats["policy_entropy"], tensor(log(2)))


def test_steps_are_weighed_by_survival_in_advantages_actor_and_critic():
    """Weights of 0.8 and 0.2 give the returns a mean of 2.6 and a deviation of 0.8."""
    stats, actor, critic = update([0.25, 1])
    assert_close(actor[:2, 0, 0], -tensor([0.8 * 0.5, 0.2 * -2]) / 2 / 2)
    assert_close(stats["critic_loss"], tensor(0.8 * 9 + 0.2 * 1))
    assert_close(critic[:2, 0, 0], -2 * tensor([0.8 * 3, 0.2 * 1]))


@pytest.mark.parametrize(
    ("reward", "anchor", "moves"),
    [(1e-9, None, False), (1e-4, None, True), (0.0, Anchor(Table(), coef=1, share=1), True)],
)
def test_an_actor_waits_for_a_reward_unless_it_has_a_policy_to_follow(reward, anchor, moves):
    """1e-9 is the rounding error of a model that has only seen zeros."""
    actor = Table()
    actor.entries.data[..., 0] = 1
    before = actor.entries.detach().clone()
    update([1.0, 1], rewards=(reward, 0), actor=actor, anchor=anchor)
    assert torch.equal(actor.entries, before) != moves
