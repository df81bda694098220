"""The compiled loops against the agent's own layers, which test_atm.py holds to the equations."""

from copy import deepcopy
from types import SimpleNamespace

import numba
import pytest
import torch
from support import SMALL_LAYOUT, make_training, randomise
from torch.nn.utils import prune
from torch.testing import assert_close

from mact.components.entity_layout import EntityLayout
from mact.controllers.unrolling import unroll
from mact.modules import agents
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


def test_a_subclass_with_its_own_step_skips_the_padding(monkeypatch):
    rows = []

    class Counting(ATMAgent):
        def forward(self, inputs, hidden_state):
            rows.append(len(inputs))
            return super().forward(inputs, hidden_state)

    monkeypatch.setitem(agents.REGISTRY, "counting", Counting)
    training = make_training("agent=counting", "batch_size_run=4", alg="atm_vdn")
    batch = training.runner.run()
    rows.clear()
    unroll(training.mac, batch)
    assert sum(rows) == training.mac.n_agents * batch["filled"].sum()


@pytest.mark.parametrize(
    "alter",
    [
        lambda agent: agent.summary.register_forward_hook(lambda _, __, output: -output),
        lambda agent: agent.summary.register_full_backward_hook(lambda _, d, __: (0 * d[0],)),
        lambda agent: setattr(agent.block, "output_norm", torch.nn.LayerNorm(16)),
        lambda agent: setattr(agent, "remember", lambda outputs, slots: slots.flip(1)),
        lambda agent: prune.l1_unstructured(agent.summary, "weight", 0.5),
    ],
    ids=["hook", "backward hook", "layer", "method", "pruning"],
)
def test_an_altered_agent_is_run_by_its_layers(alter, compiled_calls):
    agent = make_agent()
    alter(agent)
    agent.unroll(torch.randn(6, 15), [3, 3]).sum().backward()
    assert not compiled_calls


def test_the_layers_run_when_numba_is_switched_off(monkeypatch, compiled_calls):
    monkeypatch.setattr(numba.config, "DISABLE_JIT", True)
    assert_agrees(make_agent(), torch.randn(6, 15), [3, 3])
    assert not compiled_calls


def test_a_copy_such_as_the_target_network_is_compiled_too(compiled_calls):
    deepcopy(make_agent()).unroll(torch.randn(3, 15), [3])
    assert len(compiled_calls) == 1


def test_a_penalty_on_the_gradient_has_the_layers_gradient():
    agent, inputs = make_agent(), torch.randn(9, 15)

    def penalised(values):
        loss, weights = values.square().mean(), [*agent.parameters()]
        slopes = torch.autograd.grad(loss, weights, create_graph=True)
        penalty = sum(slope.square().sum() for slope in slopes)
        return torch.cat([d.flatten() for d in torch.autograd.grad(loss + penalty, weights)])

    expected = penalised(Agent.unroll(agent, inputs, [3] * 3))
    assert (penalised(agent.unroll(inputs, [3] * 3)) - expected).norm() < 1e-4 * expected.norm()


def test_a_weight_that_changes_before_its_gradient_is_taken_is_noticed():
    agent = make_agent()
    values = agent.unroll(torch.randn(3, 15), [3])
    agent.action_value.weight.detach().mul_(2)
    with pytest.raises(RuntimeError, match="inplace"):
        values.sum().backward()


def test_another_default_dtype_changes_nothing(request):
    agent, inputs = make_agent(), torch.randn(6, 15)
    expected = agent.unroll(inputs, [3, 3])
    request.addfinalizer(lambda: torch.set_default_dtype(torch.float32))
    torch.set_default_dtype(torch.float64)
    assert_close(agent.unroll(inputs, [3, 3]), expected)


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
