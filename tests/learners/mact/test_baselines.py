"""MACT's actor without its world model, and the clone that holds MACT to its logs."""

from copy import deepcopy

import numpy as np
import pytest
import torch
from support import curves, make_args, make_training
from torch.testing import assert_close

import mact
from mact.config import build_config
from mact.config.layers import read_file
from mact.controllers.mact_controller import MACTControllerSettings
from mact.learners.mact.parts import every_step, read_last_step
from mact.modules.critics.team_critic import TeamCriticSettings
from mact.modules.world_models.tokenizer import TokenizerSettings

SMALL = {"policy_width": 16, "codebook_size": 16, "seed": 1}


@pytest.mark.parametrize("alg", ["mappo_entity", "bc"])
def test_its_networks_and_inputs_are_macts(alg):
    kinds = [MACTControllerSettings, TokenizerSettings, *[TeamCriticSettings] * (alg != "bc")]
    keys = {key for kind in kinds for key in kind.model_fields}
    keys -= {"world_model", "actor_averaging", "joint_exploration", "test_greedy"}
    ours, theirs = (read_file("algs", name).values for name in ("mact", alg))
    assert {key: theirs[key] for key in keys} == {key: ours[key] for key in keys}


def test_ppo_learns_from_what_the_actor_read_when_it_acted():
    training = make_training("batch_size_run=2", "stacked_observations=2", alg="mappo_entity")
    training.iterate()
    mac, batch = training.mac, training.runner.run()
    with torch.no_grad():
        acted = torch.stack([mac.forward(batch, t) for t in range(batch.max_seq_length - 1)], 1)
    acted = acted.gather(-1, batch["actions"][:, :-1])[..., 0][batch["filled"][:, 1:, 0] > 0]
    assert_close(training.learner.estimate(batch).log_probs.exp(), acted)


@pytest.mark.parametrize(("fault", "after_the_end"), [("null", 0), ("truncate", 8)])
def test_ppos_returns_look_past_a_time_out_and_not_past_an_ending(door, fault, after_the_end):
    words = ("gamma=0.5", "td_lambda=1", "batch_size_run=2", f"env_args.fault={fault}")
    training = make_training(*words, alg="mappo_entity", env=door)
    training.learner.ppo.critic = lambda inputs: torch.full((len(inputs.own),), 8.0)
    batch = training.runner.run()
    batch["reward"][:, :3, 0] = torch.tensor([1.0, 2, 4])
    expected = torch.tensor([3.0, 4, 4]) + after_the_end * torch.tensor([1 / 8, 1 / 4, 1 / 2])
    assert_close(training.learner.estimate(batch).returns, expected.repeat(2))


def test_ppo_resumes_exactly():
    words = ("batch_size_run=2", "learner_log_interval=80")
    whole, resumed = (make_training(*words, alg="mappo_entity") for _ in range(2))
    whole.iterate()
    resumed.load_state_dict(deepcopy(whole.state_dict()))
    for training in (whole, resumed):
        training.iterate()
        training.iterate()
    assert len(whole.logger.stats["pg_loss"]) == 2
    assert curves(resumed.logger) == curves(whole.logger)


@pytest.fixture
def habits(tmp_path):
    """The logged team shows its cue, 0 or 1, and is paid for 1. Action 2 is never tried."""
    cues = np.random.default_rng(0).integers(2, size=(40, 4, 2))
    seen = np.eye(2)[cues] + 1
    path = tmp_path / "habits.h5"
    mact.write_episodes(
        path, seen, cues[:, :3], cues[:, :3].sum(-1), action_space=3, terminated=False
    )
    return path


def test_a_clone_takes_the_logged_actions(habits, tmp_path):
    run = mact.train(
        "bc", data=habits, offline_rounds=3, actor_lr=0.01, local_results_path=tmp_path, **SMALL
    )
    assert run.metrics["held_out_cloning_loss"].values[-1] < 0.1
    assert run.team().act([[2, 1], [1, 2]]) == [0, 1]


def test_cloning_refuses_real_steps_and_needs_data(habits):
    with pytest.raises(mact.UsageError, match="Add data=FILE"):
        make_args(alg="bc")
    assert not build_config("bc", "none", [f"data={habits}"]).notices
    with pytest.raises(mact.UsageError, match="t_max=5"):
        make_args(f"data={habits}", "t_max=5", alg="bc")


@pytest.mark.parametrize(("kl", "doubt", "strays"), [(0, 0, True), (1, 0, False), (0, 9, False)])
def test_offline_the_actor_is_held_back_from_what_only_the_model_praises(habits, kl, doubt, strays):
    words = (f"data={habits}", f"behaviour_kl_coef={kl}", f"disagreement_coef={doubt}")
    words += ("n_rollouts=16", "actor_lr=0.01", "policy_updates=8", "ppo_minibatches=2")
    training = make_training(*words, env="none")
    learner, step = training.learner, training.learner.world_model.step

    def fancifully(memory, view, actions, generator):
        outcome, untried = step(memory, view, actions, generator), (actions == 2).float()
        seen = outcome.view._replace(obs=outcome.view.obs + 10 * untried[..., None])
        return outcome._replace(view=seen, reward=untried.sum(1))

    learner.world_model.step = fancifully
    for _ in range(2):
        learner.train_offline(0)
    batch = training.units.standard_batch(training.offline.held_out[:])
    inputs, avail_actions, _ = read_last_step(learner.mac, every_step(learner.mac, batch))
    assert (learner.mac.agent(inputs, avail_actions).probs[..., 2].mean() > 0.5) == strays


def test_the_guards_fade_over_twenty_rounds_of_real_steps(habits):
    training = make_training(f"data={habits}", "train_interval=2", env="none")
    learner, shares = training.learner, []
    two_episodes = training.units.standard_batch(training.offline.held_out[:])  # of 4 slots each
    for _ in range(5):
        shares.append(learner.caution)
        learner.replay.add(two_episodes)
    assert shares == pytest.approx([1, 0.8, 0.6, 0.4, 0.2])
    assert "behaviour_kl" not in learner.update_policy()
    learner.update_world_model()
    assert not learner.second_fit.optimiser.rule.state  # it costs nothing any more
