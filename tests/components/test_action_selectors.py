from types import SimpleNamespace

import pytest
import torch

from mact.components.action_selectors import REGISTRY, JointSelector

ARGS = SimpleNamespace(
    seed=0,
    device="cpu",
    test_greedy=True,
    epsilon_start=1.0,
    epsilon_finish=0.2,
    epsilon_anneal_time=100,
    evaluation_epsilon=0.0,
)
SCORES = torch.tensor([0.6, 0.1, 0.3]).expand(10_000, 2, 3)
AVAILABLE = torch.tensor([0, 1, 1], dtype=torch.int32).expand(10_000, 2, 3)


@pytest.mark.parametrize(
    ("name", "t_env", "test_mode", "share_of_best"),
    [
        ("epsilon_greedy", 0, False, 0.5),
        ("epsilon_greedy", 50, False, 0.7),
        ("epsilon_greedy", 500, False, 0.9),
        ("epsilon_greedy", 0, True, 1),
        ("multinomial", 0, False, 0.75),
        ("multinomial", 0, True, 1),
        ("soft_policies", 0, True, 0.75),
    ],
)
def test_actions_are_available_and_drawn_in_proportion(name, t_env, test_mode, share_of_best):
    actions = REGISTRY[name](ARGS).select_action(SCORES, AVAILABLE, t_env, test_mode)
    assert actions.shape == (10_000, 2)
    assert actions.min() > 0
    assert (actions == 2).float().mean().item() == pytest.approx(share_of_best, abs=0.015)


@pytest.mark.parametrize(("share", "agreement"), [(0, 0.625), (0.5, 0.8125), (1, 1)])
def test_sampling_together_changes_how_often_agents_agree_and_not_what_each_does(share, agreement):
    """Apart, two who take an action with probability 3/4 agree 9/16 + 1/16 of the time."""
    actions = JointSelector(ARGS, share).select_action(SCORES, AVAILABLE, 0)
    assert (actions == 2).float().mean(0).tolist() == pytest.approx([0.75, 0.75], abs=0.015)
    assert (actions[:, 0] == actions[:, 1]).float().mean() == pytest.approx(agreement, abs=0.015)
