"""What MAMBA and MATWM share."""

import pytest
import torch
from support import generator, make_training, randomise

from mact.config import build_config
from mact.learners.model_based.forecasts import forecast
from mact.learners.model_based.latent_imagination import LatentEpisodes
from mact.learners.model_based.streams import read_stream
from mact.modules.world_models.latent import draw_latent
from mact.utils.errors import UsageError

both = pytest.mark.parametrize("alg", ["mamba", "matwm"])


def test_a_latent_is_one_hot_with_the_gradient_of_its_probabilities():
    probs = torch.tensor([[0.2, 0.8], [1.0, 0.0]], requires_grad=True)
    draws = draw_latent(probs.expand(4000, 2, 2), generator())
    assert draws.unique().tolist() == [0, 1]
    assert draws.mean(0).tolist() == pytest.approx([0.2, 0.8, 1, 0], abs=0.02)
    (draws[0] * torch.arange(4)).sum().backward()
    assert probs.grad.tolist() == [[0, 1], [2, 3]]
    assert draw_latent(probs, None).tolist() == [0, 1, 1, 0]


def test_a_stream_runs_through_episodes_and_around_a_full_ring(door):
    training = make_training("replay_capacity=10", alg="mamba", env=door)
    replay, episodes = training.learner.replay, [training.runner.run() for _ in range(3)]
    for episode in episodes:
        replay.add(episode)
    stream = read_stream(replay, torch.arange(-1, 7)[None])  # the first episode lost two slots
    assert stream.obs[0, :, 0, 2].tolist() == [3, 2, 3, 0, 1, 2, 3, 0]  # the task's clock
    assert stream.begins[0].tolist() == [0, 1, 0, 1, 0, 0, 0, 1]
    assert stream.has_ended[0].tolist() == [1, 0, 1, 0, 0, 0, 1, 0]
    assert stream.rewards[0, 3:].tolist() == [0, *episodes[1]["reward"][0, :3, 0].tolist(), 0]
    assert torch.equal(stream.actions[0, 4:7], episodes[1]["actions_onehot"][0, :3])
    assert not stream.actions[stream.begins].any()


@both
def test_rollouts_start_from_the_state_in_which_the_controller_acted(alg, door):
    training = make_training(alg=alg, env=door)
    mac, replay = training.mac, training.learner.replay
    model = randomise(mac.world_model)
    replay.add(batch := training.runner.run())
    mac.init_hidden(1)
    for t in range(4):
        mac.forward(batch, t, test_mode=True)
        past = replay.around(torch.tensor([[t]]), model.context_steps, model.context_steps)
        remembered = model.start(model.remember(past, None), n_steps=3)
        torch.testing.assert_close(remembered.features, model.start(mac.hidden_states, 0).features)


@pytest.mark.parametrize(("alg", "hears"), [("mamba", True), ("matwm", False)])
def test_only_mambas_agents_hear_each_other(alg, hears, door):
    training = make_training(alg=alg, env=door)
    mac, batch = training.mac, training.runner.run()
    randomise(mac.agent)

    def first_agents_policy():
        mac.init_hidden(1)
        return torch.stack([mac.forward(batch, t, test_mode=True)[0, 0] for t in range(3)])

    before = first_agents_policy()
    batch["obs"][:, :, 1] *= -9
    batch["actions_onehot"][:, :, 1] = torch.tensor([0, 0, 0, 1])
    assert torch.equal(first_agents_policy(), before) != hears


@both
def test_a_forecast_sees_no_later_observation(alg, door):
    training = make_training(alg=alg, env=door)
    batch, given = training.runner.run(), (training.learner.imagination, training.mac.layout)
    randomise(training.mac.world_model)

    def predicted():
        return forecast(
            *given, batch, torch.tensor([0]), torch.tensor([1]), generator()
        ).continuations

    before = predicted()
    batch["obs"][:, 2:] = -9
    assert torch.equal(predicted(), before)
    batch["obs"][:, 1] = -9
    assert not torch.equal(predicted(), before)


def test_an_imagined_agent_always_has_an_action():
    class Model:
        def availability(self, state):
            return torch.tensor([[[-30.0, -20.0, -40.0], [30.0, -30.0, 20.0]]])

    assert LatentEpisodes(Model(), None, generator()).avail_actions.tolist() == [
        [[False, True, False], [True, False, True]]
    ]


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("train_interval=null", [9, 12]),
        ("train_interval=null batch_size_run=2", [12, 12]),
        ("train_interval=2", [9, 12, 12]),
    ],
)
def test_a_round_follows_each_episode_or_every_so_many_steps(door, words, expected):
    schedule = ("warmup_steps=8", "learner_log_interval=0")
    training = make_training(*words.split(), *schedule, alg="mamba", env=door)
    while training.runner.t_env < 12:
        training.iterate()
    assert [step for step, _ in training.logger.stats["kl_loss"]] == expected


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("mamba transformer_heads=3", "must divide model_width|must divide policy_width"),
        ("mamba policy_width=12", "must divide policy_width"),
        ("mamba horizon=1", "horizon=1"),
        ("mamba mac=matwm_mac", "mac='matwm_mac'"),
        ("mamba model_width=80000000", "needs at least"),
        ("matwm teammate_width=12", "multiple of transformer_heads"),
        ("matwm horizon=56", "need 65 or more"),
        ("matwm common_reward=False", "common_reward=False"),
        ("mbvd agent=atm", "agent='atm'"),
        ("mbvd use_rnn=False", "use_rnn=False"),
        ("mbvd mixer=null", "mixer=None"),
    ],
)
def test_mistakes_are_named(command, message):
    alg, *words = command.split()
    with pytest.raises(UsageError, match=message):
        build_config(alg, "sc2sim", words)


def test_marie_small_differs_from_mact_paper_small_as_marie_does():
    def differences(alg, base):
        on_2s3z = ["env_args.map_name=2s3z"]  # for which mact_paper has rules
        one, other = (build_config(name, "sc2sim", on_2s3z).config for name in (alg, base))
        return {k: v for k, v in one.items() if v != other[k] and k not in ("name", "banner")}

    assert differences("marie_small", "mact_paper_small") == differences("marie", "mact_paper")
