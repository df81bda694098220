from copy import deepcopy
from pathlib import Path

import pytest
import torch
from support import make_training

from mact.modules import agents, critics

SAMPLES = Path(__file__).parents[3] / "shared" / "epymarl-sample"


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


@pytest.mark.skipif(not SAMPLES.exists(), reason="needs the sample EPyMARL runs")
def test_networks_have_the_layers_of_real_epymarl_checkpoints(greedy, door):
    args = make_training("hidden_dim=128", "obs_last_action=False", alg=greedy, env=door).args
    args.n_actions, args.obs_individual_obs = 6, False
    ours = {
        "agent": agents.REGISTRY["rnn"](14, args),
        "critic": critics.REGISTRY["cv_critic"](
            {"state": {"vshape": 24}, "obs": {"vshape": 12}}, args
        ),
    }
    for name, network in ours.items():
        theirs = torch.load(SAMPLES / f"mappo/models/20500/{name}.th", weights_only=True)
        assert [(key, held.shape) for key, held in network.state_dict().items()] == [
            (key, held.shape) for key, held in theirs.items()
        ]


def test_mact_acts_on_its_latest_observations_as_the_tokenizer_renders_them():
    training = make_training("warmup_steps=0", "stacked_observations=3")
    training.iterate()
    mac, batch, seen = training.mac, training.runner.batch, []
    mac.agent.register_forward_pre_hook(lambda _, given: seen.append(given[0][0]))
    rendered = mac.tokenizer.decode(mac.tokenizer.encode(batch["obs"][0])).transpose(0, 1)
    mac.forward(batch, 1)
    mac.forward(batch, 9)
    assert torch.equal(seen[0], torch.cat([0 * rendered[:, :1], rendered[:, :2]], 1))
    assert torch.equal(seen[1], rendered[:, 7:10])
