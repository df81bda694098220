from copy import deepcopy

import pytest
import torch
from support import make_training

from mact import controllers
from mact.controllers.basic_controller import BasicMAC
from mact.controllers.unrolling import unroll
from mact.modules import agents, critics
from mact.modules.agents.rnn_agent import RNNAgent
from mact.modules.views import View


def test_basic_inputs_are_observation_previous_action_and_id(greedy, door):
    training = make_training(alg=greedy, env=door)
    batch, mac = training.runner.run(), training.mac
    previous = torch.eye(4)[batch["actions"][0, 0, 1, 0]].tolist()
    assert mac._build_inputs(batch, 0)[0].tolist()[4:] == [0, 0, 0, 0, 1, 0]
    assert mac._build_inputs(batch, 1)[1].tolist() == [*batch["obs"][0, 1, 1], *previous, 0, 1]


def test_a_copy_of_a_controller_is_separate_until_it_loads_the_state(greedy, door):
    mac = make_training(alg=greedy, env=door).mac
    target = deepcopy(mac)
    torch.nn.init.ones_(mac.agent.fc2.bias)
    assert not (target.agent.fc2.bias == 1).any()
    target.load_state(mac)
    assert (target.agent.fc2.bias == 1).all()


def test_policy_outputs_are_probabilities_over_available_actions(greedy, door):
    training = make_training(
        "agent_output_type=pi_logits", "mask_before_softmax=True", alg=greedy, env=door
    )
    probabilities = training.mac.forward(training.runner.run(), 0)
    assert probabilities[..., :3].sum(-1).flatten().tolist() == pytest.approx([1, 1])


def test_the_central_critic_reads_state_observations_and_previous_actions(greedy, door):
    training = make_training(alg=greedy, env=door)
    training.args.obs_individual_obs = True
    critic = critics.REGISTRY["cv_critic"](training.buffer.scheme, training.args)
    batch = training.runner.run()
    parts = [batch["state"][0, 2], batch["obs"][0, 2], batch["actions_onehot"][0, 1]]
    assert torch.equal(critic.features(batch)[0, 2, 1], torch.cat([p.flatten() for p in parts]))
    assert critic(batch).shape == (1, 4, 2, 1)
    torch.testing.assert_close(critic(batch, t=2), critic(batch)[:, 2:3])


@pytest.mark.parametrize(
    "updates",
    [
        "agent=rnn use_rnn=True",
        "agent=rnn use_rnn=False",
        "agent=atm",
        "agent=atm_relational",
        "agent=amrl",
    ],
)
@pytest.mark.parametrize("alg", ["atm_qmix", "mappo_tuned"])
def test_unrolling_equals_stepping_in_values_and_gradients(alg, updates):
    training = make_training(*updates.split(), "batch_size_run=4", "runner=episode", alg=alg)
    mac, batch = training.mac, training.runner.run()
    batch = batch[:, : int(batch.max_t_filled())]
    assert not batch["filled"].all()
    mac.agent.double()  # a memory compounds float32's rounding
    batch.data.transition_data["obs"] = batch["obs"].double()
    mac.init_hidden(4)
    stepped = torch.stack([mac.forward(batch, t) for t in range(batch.max_seq_length)], 1)
    results = []
    for outputs in (stepped, unroll(mac, batch)):
        outputs = outputs * batch["filled"][..., None]
        results.append((outputs, torch.autograd.grad(outputs.sin().mean(), [*mac.parameters()])))
    torch.testing.assert_close(*results)


@pytest.mark.parametrize("agent", ["atm", "atm_relational", "amrl"])
def test_an_agents_step_is_never_run_on_padding(agent):
    training = make_training(f"agent={agent}", "batch_size_run=4", alg="atm_qmix")
    mac, batch, rows = training.mac, training.runner.run(), []
    mac.agent.register_forward_pre_hook(lambda _, arguments: rows.append(len(arguments[0])))
    unroll(mac, batch)
    assert sum(rows) == mac.n_agents * batch["filled"].sum()


def test_a_subclass_that_changes_a_step_is_stepped(monkeypatch, door):
    class Blind(BasicMAC):
        def _build_inputs(self, batch, t):
            return 0 * super()._build_inputs(batch, t)

    class Constant(RNNAgent):
        def forward(self, inputs, hidden_state):
            return torch.ones(len(inputs), 4), hidden_state

    monkeypatch.setitem(controllers.REGISTRY, "blind", Blind)
    monkeypatch.setitem(agents.REGISTRY, "constant", Constant)
    for choice in ("mac=blind", "agent=constant"):
        training = make_training(choice, alg="iql", env=door)
        outputs = unroll(training.mac, training.runner.run())
        assert torch.equal(outputs[:, :, 0], outputs[:, :, 1])


def test_mact_acts_on_the_views_that_it_imagines_from():
    training = make_training("warmup_steps=0", "stacked_observations=3")
    training.iterate()
    mac, batch, given = training.mac, training.runner.batch, []
    mac.agent.register_forward_pre_hook(lambda _, arguments: given.append(arguments[0]))
    mac.init_hidden(1)
    for t in range(int(batch["filled"].sum()) - 1):
        mac.forward(batch, t)
        past = View.along(mac.tokenizer, training.learner.replay.around(torch.tensor([[t]]), 2, 2))
        expected = mac.agent.read([past.at(step) for step in range(3)])
        assert all(map(torch.equal, given[-1], expected))
    assert len(given) > 10
