from types import SimpleNamespace

import pytest
import torch
import torch.nn.functional as F
from support import SMALL_LAYOUT, make_training, randomise
from torch.testing import assert_close

from mact.modules import agents

SIZES = {"atm_width": 8, "atm_heads": 2, "atm_memory_slots": 3, "n_actions": 4}


def small(name):
    """Its input is an observation of 13 columns, and 2 more."""
    args = SimpleNamespace(**SIZES, entity_layout=SMALL_LAYOUT)
    return randomise(agents.REGISTRY[name](15, args))


def count(*updates, **files):
    training = make_training("test_batch_size=1", "runner=episode", *updates, **files)
    return sum(parameter.numel() for parameter in training.mac.parameters())


@pytest.mark.parametrize(
    ("map_name", "atm", "gru"),
    [
        ("4m_vs_5m", 38_529, 29_579),
        ("5m_vs_6m", 39_937, 30_412),
        ("6h_vs_8z", 42_113, 32_206),
        ("corridor", 53_441, 39_262),
    ],
)
def test_parameter_counts_on_smac_are_the_papers(map_name, atm, gru):
    task = f"env_args.map_name={map_name}"
    assert [count(task, f"agent={name}", alg="atm_qmix") for name in ("atm", "rnn")] == [atm, gru]


@pytest.mark.parametrize(
    ("task", "counts"),
    [
        ("3p-5f", [36_737, 103_430, 20_870]),
        ("4p-5f", [37_441, 103_942, 21_382]),
        ("4p-6f", [38_081, 104_326, 21_766]),
    ],
)
def test_parameter_counts_on_lbf_are_the_papers(task, counts):
    key = f"env_args.key=lbforaging:Foraging-7s-15x15-{task}-v3"
    networks = ([], ["agent=rnn"], ["agent=rnn", "use_rnn=False"])
    assert [count(key, *updates, alg="atm_mappo", env="gymma") for updates in networks] == counts


def by_the_equations(agent, row, slots):
    """One agent's step, with explicit one-hot ids and one head at a time."""
    embed, block = agent.tokens, agent.block
    own = row[[0, 1, 12, 13, 14]]
    tokens = torch.stack(
        [
            *(embed.own(torch.cat([own, torch.tensor([copy_id])])) for copy_id in (0.0, 1.0)),
            *map(embed.entities[0], (row[2:5], row[5:8])),
            *map(embed.entities[1], (row[8:10], row[10:12])),
            *map(embed.memory, torch.cat([slots, torch.eye(3)], 1)),
        ]
    )

    def norm(layer, values):
        centred = values - values.mean()
        return centred / (centred.square().mean() + 1e-5).sqrt() * layer.weight + layer.bias

    heads = [head.split(4, 1) for head in norm(block.qkv_norm, block.qkv(tokens)).split(12, 1)]
    weights = [(queries @ keys.T / 2).softmax(1) for queries, keys, _ in heads]
    attended = torch.cat([w @ values for w, (*_, values) in zip(weights, heads, strict=True)], 1)
    mixed = norm(block.attention_norm, tokens + attended)
    return norm(block.output_norm, mixed + F.relu(block.feed_forward(mixed))), sum(weights) / 2


@pytest.mark.parametrize("name", ["atm", "atm_relational"])
def test_a_step_follows_the_equations(name):
    agent, inputs, hidden = small(name), torch.randn(6, 15), torch.randn(6, 24)
    values, memory = agent(inputs, hidden)
    for row in range(6):
        slots = hidden[row].view(3, 8)
        outputs, weights = by_the_equations(agent, inputs[row], slots)
        assert_close(values[row], agent.action_value(outputs[:4])[:, 0])
        assert_close(agent.attention(inputs, hidden)[row], weights[:4])
        if name == "atm":
            newest = agent.summary(outputs[:2].mean(0)).tanh()
            assert_close(memory[row], torch.cat([newest, slots[0], slots[1]]))
        else:
            assert_close(memory[row], outputs[6:].flatten())


def test_memory_starts_as_unit_vectors():
    assert small("atm").init_hidden().nonzero()[:, 1].tolist() == [0, 8 + 1, 16 + 2]


@pytest.mark.parametrize("name", ["atm", "atm_relational", "amrl"])
def test_gradients_reach_the_start_of_the_episode(name):
    inputs = torch.randn(3 * 5, 15, requires_grad=True)
    small(name).unroll(inputs, [3] * 5)[-1].sum().backward()
    assert inputs.grad.any(1).tolist() == [False, False, True] * 5


def test_a_medivacs_actions_are_bound_to_allies():
    training = make_training("env_args.map_name=MMM2", "test_batch_size=1", alg="atm_qmix")
    tokens = training.mac.agent.tokens
    marine, medivac = ([tokens.names[at] for at in tokens.bound_tokens[agent]] for agent in (3, 9))
    assert marine == ["self"] * 6 + [f"enemy {index}" for index in range(12)]
    assert medivac == ["self"] * 6 + [f"ally {index}" for index in range(9)] + ["self"] * 3


def test_amrl_keeps_the_largest_of_the_first_half_of_its_state():
    agent = small("amrl")
    hidden, states = agent.init_hidden(), []
    for inputs in torch.randn(5, 1, 15):
        outputs, hidden = agent(inputs, hidden)
        states.append(hidden[0, :8])
        maximum = torch.stack(states)[:, :4].amax(0)
        assert_close(outputs[0], agent.output(torch.cat([states[-1][4:], maximum])))
