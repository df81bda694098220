"""The compiled loops against the agent's own layers, which test_atm.py holds to the equations."""

from copy import deepcopy
from types import SimpleNamespace

import pytest
import torch
from support import SMALL_LAYOUT, make_training, randomise
from torch.testing import assert_close

from mact.components.entity_layout import EntityLayout
from mact.modules.agents.agent import Agent
from mact.modules.agents.atm import ATMAgent
from mact.modules.agents.fused_atm import episodes

ROWS_PER_STEP = [12, 12, 12, 9, 9, 3, 3]


def make_agent(width=16, heads=1, slots=3, layout=SMALL_LAYOUT, kind=ATMAgent):
    sizes = {"atm_width": width, "atm_heads": heads, "atm_memory_slots": slots}
    return randomise(kind(15, SimpleNamespace(**sizes, entity_layout=layout)))


def with_gradients(values, agent):
    pull = torch.linspace(-1, 2, values.numel(), dtype=values.dtype).view_as(values)
    names, parameters = zip(*agent.named_parameters(), strict=True)
    gradients = torch.autograd.grad(values, parameters, pull)
    return {"values": values, **dict(zip(names, gradients, strict=True))}


@pytest.fixture
def compiled_calls(monkeypatch):
    calls, forward = [], episodes.forward
    monkeypatch.setattr(episodes, "forward", lambda *state: calls.append(forward(*state)))
    return calls


def assert_agrees(agent, inputs, rows_per_step):
    exact = deepcopy(agent).double()
    expected = with_gradients(Agent.unroll(exact, inputs.double(), rows_per_step), exact)
    for name, value in with_gradients(agent.unroll(inputs, rows_per_step), agent).items():
        assert (value - expected[name]).norm() < 3e-5 * expected[name].norm(), name


@pytest.mark.parametrize(
    "sizes",
    [
        {},
        {"width": 48, "heads": 3, "slots": 1},
        {"width": 64, "heads": 2, "slots": 10},  # 16 tokens, so no padding, and slots left unused
        {"layout": EntityLayout.flat(13, 3, 4)},
    ],
)
def test_values_and_gradients_are_those_of_the_layers(sizes, compiled_calls):
    assert_agrees(make_agent(**sizes), torch.randn(sum(ROWS_PER_STEP), 15), ROWS_PER_STEP)
    assert len(compiled_calls) == 1


@pytest.mark.parametrize("map_name", ["5m_vs_6m", "MMM2"])
def test_they_agree_at_the_papers_size(map_name, compiled_calls):
    training = make_training(f"env_args.map_name={map_name}", "test_batch_size=1", alg="atm_vdn")
    mac, batch = training.mac, training.runner.run()
    inputs = torch.cat([mac._build_inputs(batch, t) for t in range(12)])
    assert_agrees(randomise(mac.agent), inputs, [mac.n_agents] * 12)
    assert len(compiled_calls) == 1


def test_they_agree_where_attention_is_sharp():
    agent = make_agent()
    with torch.no_grad():
        agent.block.qkv_norm.weight[:, :32] *= 6  # scores in the hundreds would overflow e^x
    inputs = torch.randn(3, 15)
    assert_close(agent.unroll(inputs, [3]), Agent.unroll(agent, inputs, [3]), atol=1e-4, rtol=0)


def test_a_subclass_keeps_its_own_memory():
    class Forgetful(ATMAgent):
        def remember(self, outputs, slots):
            return slots

    values = make_agent(kind=Forgetful).unroll(torch.randn(3, 15).repeat(2, 1), [3, 3])
    assert_close(values[:3], values[3:])


def test_inputs_that_need_a_gradient_get_one():
    inputs = torch.randn(6, 15, requires_grad=True)
    make_agent().unroll(inputs, [3, 3]).sum().backward()
    assert inputs.grad.any()


def test_a_nan_reaches_the_rest_of_its_agents_episode():
    inputs = torch.randn(9, 15)
    inputs[4, 2] = torch.nan
    assert make_agent().unroll(inputs, [3] * 3).isnan().all(1).nonzero()[:, 0].tolist() == [4, 7]


def test_steps_that_do_not_add_up_are_refused():
    with pytest.raises(ValueError, match="9 rows, but the inputs have 6"):
        make_agent().unroll(torch.randn(6, 15), [3] * 3)
