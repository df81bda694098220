import torch
from support import make_training, randomise

from mact.components.tie_breaking import PERIOD, TieBreaker


def choices(probabilities, ratio=2):
    """Of two agents that see the same: (PERIOD, 2)."""
    clock = torch.arange(PERIOD)[:, None].expand(-1, 2)
    return TieBreaker(2, 3, ratio)(torch.tensor(probabilities), clock).argmax(-1)


def test_close_actions_take_turns_and_agents_part():
    taken = choices([0.45, 0.4, 0.15])
    assert [set(agent.tolist()) for agent in taken.T] == [{0, 1}, {0, 1}]
    assert (taken[:, 0] != taken[:, 1]).any()


def test_a_clear_preference_is_never_overruled():
    assert choices([0.25, 0.5, 0.25]).unique().tolist() == [1]
    assert choices([0.45, 0.4, 0.15], ratio=1).unique().tolist() == [0]


def test_the_pattern_is_the_same_whatever_was_drawn_before():
    first = choices([0.4, 0.3, 0.3])
    torch.manual_seed(5)
    assert torch.equal(choices([0.4, 0.3, 0.3]), first)


def greedy_actions(*updates):
    training = make_training(*updates)
    with torch.no_grad():
        torch.manual_seed(0)
        for weight in randomise(training.mac.test_agent).action_logits.parameters():
            weight *= 0.1
    return training.runner.run(test_mode=True)["actions"][:, :3]


def test_only_agents_that_cannot_aim_break_ties():
    flat = "use_entity_layout=False"
    assert not torch.equal(greedy_actions(flat), greedy_actions(flat, "tie_ratio=1"))
    assert torch.equal(greedy_actions(), greedy_actions("tie_ratio=1"))
