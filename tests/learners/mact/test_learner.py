import logging
from copy import deepcopy

import pytest
import torch
from door_task import DoorTask
from support import WORLD_MODELS, generator, make_args, make_training, random_view, randomise
from torch.testing import assert_close

from mact.envs.sc2sim.tables import map_names
from mact.learners.mact.learner import MACTLearner
from mact.learners.model_based.imagination import ImaginedEpisodes, imagine
from mact.modules import world_models
from mact.modules.nn.transformer import compile_each
from mact.modules.world_models import tokenizer
from mact.modules.world_models.interface import Segments
from mact.utils.errors import UsageError
from mact.utils.logging import Logger

LOGGED = {
    *("tokenizer_loss", "token_loss", "reward_loss", "discount_loss", "avail_loss", "cpc_loss"),
    *("cpc_accuracy", "cpc_tokens_changed", "codebook_use", "policy_entropy", "imagined_return"),
    *("tokenizer_seconds", "world_model_seconds", "policy_seconds"),
}


def train_one_round(*updates, **files):
    training = make_training("warmup_steps=0", "train_interval=1000", *updates, **files)
    training.iterate()
    return training


def same_weights(module, other):
    return all(map(torch.equal, module.state_dict().values(), other.state_dict().values()))


def imagine_from(learner, starts, horizon):
    imagination = learner.imagination._replace(horizon=horizon)
    return imagine(imagination, learner.mac.agent, starts, generator())


@pytest.mark.parametrize("map_name", map_names())
def test_it_trains_on_every_map(map_name):
    logger = train_one_round(f"env_args.map_name={map_name}", "test_batch_size=1").logger
    assert all(torch.tensor(logger.latest(key)).isfinite() for key in LOGGED)


@pytest.mark.parametrize(
    "switch",
    [
        "precision=bfloat16",
        "use_ce_for_value=False",
        "stacked_observations=5",
        "use_recall=False",
        "world_model_muon_lr=null",
        "policy_muon_lr=null",
        "horizon=1",
        "perceiver_layers=2",
        "use_entity_layout=False",
        "world_model=token_transformer",
        "context_steps=0",
        "joint_exploration=0",
        "env_args.obs_last_action=True",
        "env_args.obs_timestep_number=True",
    ],
)
def test_a_switch_changes_what_is_learnt(switch):
    plain, switched = (
        train_one_round(*extra).logger.latest("critic_loss") for extra in ([], [switch])
    )
    assert switched != plain
    assert torch.tensor(switched).isfinite()


def test_rounds_follow_the_steps_collected_however_they_arrive(door):
    for at_once in (1, 10):
        schedule = ("warmup_steps=12", "train_interval=9", f"batch_size_run={at_once}")
        training = make_training(*schedule, "learner_log_interval=0", env=door)
        for _ in range(10 // at_once):
            training.iterate()
        assert len(training.logger.stats["token_loss"]) == 3  # at steps 12, 21 and 30


@pytest.mark.parametrize(
    ("map_name", "given", "used"), [("3m", "null", 200), ("MMM", "null", 500), ("MMM", 50, 50)]
)
def test_a_team_that_observes_more_trains_less_often_unless_told(map_name, given, used):
    """MMM has 10 agents that observe 160 features each."""
    training = make_training(f"env_args.map_name={map_name}", f"train_interval={given}")
    assert training.learner.rounds.interval == training.config["train_interval"] == used


def test_a_policy_update_changes_only_actor_and_critic():
    learner = train_one_round().learner
    parts = (learner.world_model, learner.mac.tokenizer, learner.mac.agent, learner.ppo.critic)
    before = deepcopy(parts)
    learner.update_policy()
    assert list(map(same_weights, parts, before)) == [True, True, False, False]
    assert all(parameter.grad is None for parameter in learner.world_model.parameters())


def test_the_global_state_is_never_read():
    trained = []
    for poisoned in (False, True):
        training = make_training("warmup_steps=0")
        batch = training.runner.run()
        if poisoned:
            batch["state"].fill_(torch.nan)
        training.learner.train(batch, 0, 0)
        trained.append(training.mac.agent)
    assert same_weights(*trained)


def test_imagination_takes_only_available_actions_and_records_what_the_actor_saw():
    learner = train_one_round().learner
    actor = randomise(learner.mac.agent)
    rollouts = imagine_from(learner, learner.replay.sample(200, 2, 2, generator()), horizon=4)
    assert not rollouts.avail_actions[:, 1:].all()
    assert rollouts.avail_actions.gather(-1, rollouts.actions[..., None]).all()
    steps = zip(rollouts.inputs[:-1], rollouts.avail_actions.unbind(1), strict=True)
    with torch.no_grad():
        log_probs = torch.stack([actor(*step).log_probs for step in steps], 1)
    assert_close(log_probs.gather(-1, rollouts.actions[..., None])[..., 0], rollouts.log_probs)


def test_tests_play_the_averaged_actor():
    training = train_one_round("actor_averaging=0.75", "test_greedy=False")
    mac, before = training.mac, deepcopy(training.mac.test_agent.action_logits.bias)
    training.learner.update_policy()
    expected = 0.75 * before + 0.25 * mac.agent.action_logits.bias
    assert_close(mac.test_agent.action_logits.bias, expected)
    batch = training.runner.batch
    assert not torch.equal(mac.forward(batch, 0, test_mode=True), mac.forward(batch, 0))


def test_rollouts_use_the_average_of_the_model_that_is_fitted():
    learner = train_one_round("world_model_averaging=0.75").learner
    average, fitted = (
        m.outcome_head.discount for m in (learner.world_model, learner.model_fit.fitted)
    )
    before = average.bias.clone()
    learner.update_world_model()
    assert fitted.bias != before
    assert_close(average.bias, 0.75 * before + 0.25 * fitted.bias)
    assert learner.model_fit.fitted.tokenizer is learner.mac.tokenizer


def test_the_model_that_is_fitted_is_compiled_too(monkeypatch):
    calls = []

    class Compiled(world_models.EntityWorldModel):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            compile_each(self.perceiver, backend="eager")

    def compile_by_counting(function, **_):
        return lambda *inputs: calls.append(function.__self__) or function(*inputs)

    monkeypatch.setattr(torch, "compile", compile_by_counting)
    monkeypatch.setitem(world_models.REGISTRY, "transformer", Compiled)
    learner = train_one_round().learner
    assert set(calls) == {learner.world_model.perceiver, learner.model_fit.fitted.perceiver}


@pytest.mark.parametrize("form", WORLD_MODELS)
def test_imagined_episodes_go_on_past_the_horizon_from_their_latest_steps(form):
    learner = train_one_round(form).learner
    episodes = ImaginedEpisodes(
        learner.imagination, learner.replay.sample(2, 1, 1, generator()), generator()
    )
    start, actions = episodes.views[-1].clock, torch.ones(2, 3, dtype=torch.long)
    for _ in range(2 * learner.settings.horizon):
        episodes.step(actions)
    with torch.no_grad():
        memory, _ = learner.world_model.start_from(episodes.views)
        expected = learner.world_model.step(memory, episodes.views[-1], actions, generator())
    assert torch.equal(episodes.step(actions).latents, expected.latents)
    assert torch.equal(episodes.views[-1].clock, start + 2 * learner.settings.horizon + 1)


def test_rollouts_taken_in_turns_keep_their_starts_and_their_order():
    learner = train_one_round().learner
    past = learner.replay.sample(7, 2, 2, generator())
    whole = imagine_from(learner, past, horizon=3)
    learner.world_model.rollouts_at_once = 3
    joined = imagine_from(learner, past, horizon=3)
    assert_close(joined.inputs[0], whole.inputs[0])
    assert [part.shape for part in joined[1:]] == [part.shape for part in whole[1:]]
    last = learner.mac.agent(joined.inputs[2], joined.avail_actions[:, 2])
    assert_close(last.log_prob(joined.actions[:, 2]), joined.log_probs[:, 2])


@pytest.mark.slow
def test_known_dynamics_are_imagined_truly_and_solved(door):
    sizes = ["transformer_width=32", "token_width=16", "codebook_size=32", "policy_width=64"]
    batches = ["world_model_batch_size=32", "n_rollouts=64", "horizon=3", "cpc_coef=0"]
    one_round = ["tokenizer_updates=100", "world_model_updates=500", "policy_updates=80"]
    data = [
        "batch_size_run=900",
        "warmup_steps=2700",
        "replay_capacity=4000",
        "calibrate_units=False",
    ]
    training = make_training(*sizes, *batches, *one_round, *data, "codebook_decay=0.5", env=door)
    untrained = deepcopy(training.mac.agent.state_dict())
    training.iterate()
    training.test()
    # Without the doors the most is 6, and with them but not the cues about 11.
    assert training.logger.latest("test_return_mean") > DoorTask.BEST_RETURN - 1.5

    learner = training.learner
    learner.mac.agent.load_state_dict(untrained)  # so that it tries everything
    past = learner.replay.sample(600, 2, 2, generator())
    first_steps = Segments(*(field[~past.valid.any(1)] for field in past))
    rollouts = imagine_from(learner, first_steps, horizon=3)
    cues = torch.stack([inputs.own[..., 0] > 1.5 for inputs in rollouts.inputs[:-1]], 1)
    true_rewards = (rollouts.actions == cues).sum(-1).float()
    true_rewards[:, 2] += 5 * (rollouts.actions[:, 0] == 2).sum(-1)
    assert true_rewards.max() >= 10 > true_rewards[:, 2].min()
    assert (rollouts.rewards - true_rewards).abs().mean() < 0.1
    assert_close(rollouts.continuations.mean(0), torch.tensor([1.0, 1, 0]), atol=0.02, rtol=0)


def test_tokenizer_and_world_model_can_be_swapped(monkeypatch):
    class MyTokenizer(tokenizer.VQTokenizer):
        pass

    class MyModel(world_models.EntityWorldModel):
        def step(self, *arguments):
            return super().step(*arguments)._replace(reward=torch.full((4,), 1000.0))

    monkeypatch.setitem(tokenizer.REGISTRY, "mine", MyTokenizer)
    monkeypatch.setitem(world_models.REGISTRY, "mine", MyModel)
    training = train_one_round("tokenizer=mine", "world_model=mine")
    assert isinstance(training.mac.tokenizer, MyTokenizer)
    assert training.logger.latest("imagined_return") >= 1000


@pytest.mark.parametrize("key", ["buffer_size", "batch_size", "updates_per_iteration"])
def test_the_learner_itself_refuses_sizes_that_would_drop_or_double_episodes(key):
    args = make_args()
    setattr(args, key, 2)
    with pytest.raises(UsageError, match=f"{key}=2"):
        MACTLearner(None, {}, Logger(logging.getLogger()), args)


@pytest.mark.parametrize("form", WORLD_MODELS)
def test_a_latent_actor_acts_on_what_it_would_imagine_and_hears_the_others(form):
    training = train_one_round("actor_input=latent", form)
    learner, mac, batch, t = training.learner, training.mac, training.runner.batch, 6
    randomise(mac.agent)
    randomise(learner.ppo.critic)
    rollouts = imagine_from(learner, learner.replay.around(torch.tensor([[t]]), 2, 2), horizon=2)

    @torch.no_grad()
    def act():
        mac.init_hidden(1)
        return [mac.forward(batch, step) for step in range(t + 1)][-1]

    acted = act()
    assert_close(
        acted.log().gather(-1, rollouts.actions[:, 0, :, None])[..., 0], rollouts.log_probs[:, 0]
    )

    view, latents = random_view(1), torch.randn(1, 3, 2, 16)
    view = view._replace(obs=batch["obs"][:, t], last_seen=batch["obs"][:, t - 1])
    only_h, only_e = (torch.randn_like(latents) * torch.eye(2)[part, :, None] for part in range(2))
    plain, other_h, other_e = (
        learner.ppo.critic(mac.agent.read([view], latents + noise)) for noise in (0, only_h, only_e)
    )
    assert plain == other_h != other_e

    batch["obs"][:, t, 1:] *= 0.5  # the present is still the agent's own
    assert torch.equal(act()[:, 0], acted[:, 0])
    batch["obs"][:, t - 1, 1:] *= 0.5
    assert not torch.equal(act()[:, 0], acted[:, 0])


@pytest.mark.parametrize("form", WORLD_MODELS)
def test_updates_stay_on_their_device_and_never_wait_for_it(monkeypatch, form):
    """Meta tensors have no values, so reading one, or mixing one with a CPU tensor, raises."""
    learner = train_one_round(form).learner
    for network in (learner.world_model, learner.model_fit.fitted, learner.ppo.critic):
        network.to("meta")
    for network in learner.mac.networks().values():
        network.to("meta")
    learner.replay.device, learner.replay._events = "meta", None
    learner.replay.slots = {name: held.to("meta") for name, held in learner.replay.slots.items()}
    monkeypatch.setattr(
        type(learner.tokenizer_fit.optimiser), "step", lambda _, loss: loss.backward()
    )
    cpu_autocast = torch.autocast
    monkeypatch.setattr(torch, "autocast", lambda _, enabled: cpu_autocast("cpu", enabled=enabled))
    stats = learner.update_tokenizer() | learner.update_world_model() | learner.update_policy()
    assert all(value.is_meta for value in stats.values())


@pytest.mark.parametrize(
    ("words", "kind"),
    [
        ("use_entity_layout=True", "EntityWorldModel"),
        ("use_entity_layout=False", "FlatWorldModel"),
        ("use_entity_layout=False flat_width=null", "EntityWorldModel"),
        ("use_entity_layout=False world_model=token_transformer", "TokenWorldModel"),
    ],
)
def test_the_form_of_the_model_follows_the_task(words, kind):
    assert type(make_training(*words.split()).learner.world_model).__name__ == kind
