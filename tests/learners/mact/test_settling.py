from math import isfinite
from unittest.mock import patch

import pytest
from support import WORLD_MODELS, make_training

from mact.learners.mact.doubt import DoubtedModel
from mact.learners.mact.settling import Stage

ONE_ROUND = ("warmup_steps=0", "train_interval=1000", "world_model_updates=4")


@pytest.mark.parametrize(
    ("steps", "settle_after", "stage"),
    [
        (49_999, 50_000, Stage.EARLY),
        (50_000, 50_000, Stage.CATCHING_UP),
        (57_999, 50_000, Stage.CATCHING_UP),
        (58_000, 50_000, Stage.SETTLED),
        (10**9, None, Stage.EARLY),
    ],
)
def test_the_second_model_has_forty_rounds_to_catch_up(steps, settle_after, stage):
    assert Stage.at(steps, settle_after, 200) is stage


@pytest.mark.parametrize(
    ("stage", "words", "updates", "doubted_steps", "pull"),
    [
        (Stage.EARLY, "", (4, 0), 0, 0.016),
        (Stage.CATCHING_UP, "", (4, 4), 0, 0.016),
        (Stage.SETTLED, "", (2, 2), 4, 0.0048),
        (Stage.SETTLED, "disagreement_coef=0", (4, 0), 0, 0.0048),
    ],
)
def test_what_a_round_does_at_each_stage(stage, words, updates, doubted_steps, pull):
    training = make_training(*ONE_ROUND, *words.split())
    learner = training.learner
    with (
        patch.object(Stage, "at", return_value=stage),
        patch.object(learner, "learn_from", wraps=learner.learn_from) as learn,
        patch.object(DoubtedModel, "step", autospec=True, side_effect=DoubtedModel.step) as doubt,
    ):
        training.iterate()
    names = [call.args[1] for call in learn.call_args_list]
    assert (names.count("world_model"), names.count("second_world_model")) == updates
    assert doubt.call_count == doubted_steps
    assert learner.ppo.uniform_kl_coef == pytest.approx(pull)


@pytest.mark.parametrize("form", [*WORLD_MODELS, "actor_input=latent"])
def test_every_form_of_the_model_can_settle(form):
    training = make_training(*ONE_ROUND, form)
    with patch.object(Stage, "at", return_value=Stage.SETTLED):
        training.iterate()
    assert training.learner.second_fit.optimiser.rule.state
    assert isfinite(training.logger.latest("imagined_return"))


def test_steps_before_a_loaded_checkpoint_do_not_count():
    """The replay and the second model start afresh."""
    training = make_training(*ONE_ROUND, "settle_after=200")
    training.runner.t_env = 10**6
    training.iterate()
    assert training.learner.stage is Stage.EARLY
    while training.learner.replay.steps_seen < 300:
        training.iterate()
    assert training.learner.stage is Stage.CATCHING_UP
