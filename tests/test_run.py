import io
from unittest.mock import Mock

import pytest
import torch
from support import curves, make_training

from mact.experiment.progress import Progress


@pytest.fixture
def train(tmp_path):
    def run(*updates, **files):
        training = make_training(f"local_results_path={tmp_path}", *updates, **files)
        training.args.unique_token = f"run{len(list(tmp_path.glob('models/*')))}"
        training.train(Progress(), checkpointer=Mock())
        return training

    return run


def test_the_loop_keeps_epymarls_cadence_and_ends_with_a_test_and_a_checkpoint(train, greedy, door):
    cadence = ("t_max=20", "test_interval=12", "save_model=True", "save_model_interval=12")
    sizes = ("batch_size_run=2", "updates_per_iteration=2", "test_nepisode=5")
    training = train(*cadence, *sizes, alg=greedy, env=door)
    assert training.learner.calls == [(4, t, t // 3 - 2) for t in (12, 12, 18, 18, 24, 24)]
    assert training.learner.tests == [(4, 6), (4, 18), (4, 24)]
    assert {path.name for path in training.models_folder.iterdir()} == {"6", "18", "24"}


def test_a_learner_in_epymarls_style_learns_here(train, greedy, door):
    training = train("t_max=900", "lr=0.01", "use_rnn=False", alg=greedy, env=door)
    assert training.logger.latest("test_return_mean") >= 6  # every cue answered; chance is 3.1


@pytest.mark.parametrize(
    ("alg", "sizes", "loss", "other_tests"),
    [
        ("mact", [], "token_loss", "test_greedy=False"),
        ("qmix_tuned", ["batch_size=2"], "loss", "evaluation_epsilon=0.5"),
        ("mappo", ["batch_size_run=2", "batch_size=2"], "pg_loss", "test_batch_size=1"),
        pytest.param("mamba", [], "kl_loss", "test_greedy=False", marks=pytest.mark.slow),
    ],
)
def test_a_seed_fixes_the_run_and_testing_never_disturbs_it(train, alg, sizes, loss, other_tests):
    def training_curves(*updates):
        cadence = ("t_max=200", "runner_log_interval=1", "learner_log_interval=1")
        logged = curves(train(*cadence, "test_nepisode=4", *sizes, *updates, alg=alg).logger)
        return {key: points for key, points in logged.items() if not key.startswith("test_")}

    plain = training_curves()
    assert len(plain[loss]) > 1
    assert training_curves("test_interval=1", "test_nepisode=3", other_tests) == plain
    assert training_curves("seed=2") != plain


@pytest.mark.parametrize(
    ("alg", "updates", "loss"),
    [
        ("mact", [], "token_loss"),
        ("qmix_tuned", ["batch_size=2", "target_update_interval_or_tau=4"], "loss"),
        ("atm_iql", ["batch_size=2", "standardise_returns=True"], "loss"),
        ("mappo_tuned", ["runner=episode"], "pg_loss"),
        ("mamba", ["entropy_decay=0.5"], "pg_loss"),
        ("matwm", [], "pg_loss"),
        ("mbvd", ["target_update_interval_or_tau=4"], "kl_loss"),
    ],
)
def test_a_state_dict_holds_everything_that_the_rest_of_the_run_depends_on(alg, updates, loss):
    def go_on(training):
        for _ in range(6):
            training.iterate()
        training.test()

    cadence = ("runner_log_interval=90", "learner_log_interval=1", "test_nepisode=4")
    original, restored = (
        make_training(f"seed={seed}", *cadence, *updates, alg=alg) for seed in (1, 2)
    )
    go_on(original)
    saved = io.BytesIO()
    torch.save(original.state_dict(), saved)
    restored.load_state_dict(torch.load(io.BytesIO(saved.getvalue()), weights_only=True))
    rounds_so_far = len(original.logger.stats[loss])
    go_on(original)
    go_on(restored)
    assert 0 < rounds_so_far < len(original.logger.stats[loss])
    assert curves(restored.logger) == curves(original.logger)


def test_a_checkpoint_restores_weights_moments_and_step_but_not_learning_rates(train):
    first = train("t_max=100")
    second = make_training(f"checkpoint_path={first.models_folder}", "seed=2", "actor_lr=0.5")
    assert second.runner.t_env == first.runner.t_env
    for name in ("world_model", "critic", "agent_opt", "world_model_opt"):
        saved, loaded = (training.learner.state_dict()[name] for training in (first, second))
        torch.testing.assert_close(
            loaded.get("state", loaded), saved.get("state", saved), rtol=0, atol=0
        )
    for name, network in second.mac.networks().items():
        torch.testing.assert_close(network.state_dict(), first.mac.networks()[name].state_dict())
    assert second.learner.ppo.actor_optimiser.rule.param_groups[0]["lr"] == 0.5
