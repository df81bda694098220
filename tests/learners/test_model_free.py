import pytest
import torch
from door_task import DoorTask
from support import LBF, make_training
from torch import tensor
from torch.testing import assert_close

from mact.learners.actor_critic_learner import Estimates
from mact.learners.standardiser import RewardScaler, Standardiser
from mact.learners.transitions import Transitions
from mact.utils.errors import UsageError

BASELINES = ["qmix", "vdn", "iql", "mappo", "ippo", "maa2c", "ia2c"]
SMALL = ("batch_size_run=2", "batch_size=2", "buffer_size=2", "runner=episode", "test_batch_size=1")


def column(*rows):
    return tensor(rows, dtype=torch.float32)[..., None]


def flat(network):
    return torch.cat([parameter.detach().flatten() for parameter in network.parameters()])


@pytest.mark.parametrize(
    ("alg", "updates"),
    [
        *((alg, "") for alg in BASELINES),
        *((alg, "common_reward=False") for alg in ("iql", "ippo", "maa2c")),
        ("qmix", "optimiser=rmsprop td_lambda=0.6 standardise_returns=True"),
        ("mappo_tuned", ""),
    ],
)
def test_it_learns_to_open_the_doors_and_answer_the_cues(alg, updates, door):
    sizes = ["batch_size_run=16", "batch_size=16", "buffer_size=16", "hidden_dim=32"]
    settings, n_iterations = ["lr=0.01"], 20 if "ppo" in alg else 70
    if alg == "mappo_tuned":  # its low λ passes a late reward back more slowly
        n_iterations = 35
    if alg in ("qmix", "vdn", "iql"):
        exploration = ["epsilon_finish=1", "buffer_size=400", "updates_per_iteration=20"]
        settings, n_iterations = ["lr=0.003", "target_update_interval_or_tau=20", *exploration], 20
    others = ["runner=episode", "test_nepisode=48", "use_rnn=False"]
    training = make_training(*sizes, *settings, *others, *updates.split(), alg=alg, env=door)
    for _ in range(n_iterations):
        training.iterate()
    training.test()
    logger = training.logger
    team_return = logger.latest("test_return_mean") or logger.latest("test_total_return_mean")
    assert team_return > DoorTask.BEST_RETURN - 1


@pytest.mark.parametrize("agent", ["atm", "atm_relational", "amrl"])
@pytest.mark.parametrize("alg", BASELINES)
def test_every_memory_trains_under_every_learner(alg, agent):
    task = (LBF, "env_args.time_limit=6")
    training = make_training(*SMALL, *task, f"agent={agent}", alg=alg, env="gymma")
    before = flat(training.mac)
    training.iterate()
    assert flat(training.mac).isfinite().all()
    assert (flat(training.mac) != before).float().mean() > 0.5


@pytest.mark.parametrize(
    ("updates", "short", "long"),
    [
        ("", 2.5, [2.5, 5]),  # EPyMARL's rule credits a finished episode with one more value
        ("add_value_last_step=False", 0, [0, 0]),
        ("mask_last_value=True", 5, [0, 0]),
        ("gae_lambda=0.5", 5, [2.5, 0]),
    ],
)
def test_what_follows_an_episodes_end(updates, short, long, door):
    """Zero rewards and V = 10. The short episode timed out and the long one ended."""
    learner = make_training(*SMALL, "gamma=0.5", *updates.split(), alg="maa2c", env=door).learner
    steps = Transitions(
        None, column([0, 0], [0, 0]), column([0, 0], [0, 1]), column([1, 0], [1, 1])
    )
    returns = learner._returns(steps, torch.full((2, 3, 1), 10.0))[..., 0]
    assert returns[1].tolist() == long
    assert returns[0, 0] == short


def test_a_clipped_value_gains_nothing_from_moving_further(door):
    learner = make_training(*SMALL, "value_clip=1", alg="mappo", env=door).learner
    estimates = Estimates(values=torch.zeros(3), returns=torch.full((3,), 5.0), advantages=None)
    assert learner.value_losses(tensor([0.5, 3, -2]), estimates).tolist() == [4.5**2, 4**2, 7**2]


@pytest.mark.parametrize(
    ("alg", "switch"),
    [
        ("qmix", "td_lambda=0.5"),
        ("qmix", "unbiased_statistics=True"),
        ("qmix", "optimiser=rmsprop"),
        ("mappo", "minibatches=2"),
        ("mappo", "recompute_advantages=False"),
        ("mappo", "standardise_advantages=True"),
    ],
)
def test_a_switch_changes_what_is_learnt(alg, switch, door):
    plain, switched = (make_training(*SMALL, *extra, alg=alg, env=door) for extra in ([], [switch]))
    plain.iterate()
    switched.iterate()
    assert not torch.allclose(flat(plain.mac), flat(switched.mac), atol=1e-6)


def test_scaled_rewards_keep_their_zero_and_ignore_padding():
    rewards, mask = column([2, -2, 0, 0], [2, 2, 0, 0]), column([1, 1, 0, 0], [1, 1, 0, 0])
    scaled = RewardScaler(1, "cpu").standardise(rewards, mask)
    assert_close(scaled, rewards / 5**0.5, atol=1e-4, rtol=0)  # mean 1, sample variance 4


def test_the_first_reward_of_a_sparse_task_stays_moderate():
    nothing, mask = torch.zeros(32, 50, 1), torch.ones(32, 50, 1)
    first = nothing.clone()
    first[0, 0] = 1
    largest = []
    for scaler in (RewardScaler(1, "cpu"), Standardiser(1, "cpu", counts_padding=True)):
        assert not scaler.standardise(nothing, mask).any()
        largest.append(scaler.standardise(first, mask).max().item())
    assert largest == pytest.approx([10, 3200**0.5], rel=1e-3)


@pytest.mark.parametrize("alg", ["qmix", "mappo"])
def test_loading_restores_targets_and_statistics(alg, door, tmp_path):
    saved, loaded = (
        make_training(*SMALL, f"seed={seed}", "standardise_returns=True", alg=alg, env=door)
        for seed in (1, 2)
    )
    saved.iterate()
    saved.learner.save_models(str(tmp_path))
    loaded.learner.load_models(str(tmp_path))
    for (target, _), (_, source) in zip(loaded.learner.targets, saved.learner.targets, strict=True):
        assert torch.equal(flat(target), flat(source))
    for name in ("reward_statistics", "return_statistics"):
        assert_close(loaded.learner.state_dict()[name], saved.learner.state_dict()[name])


def test_another_optimisers_checkpoint_is_named(door, tmp_path):
    make_training("optimiser=rmsprop", alg="vdn", env=door).learner.save_models(str(tmp_path))
    with pytest.raises(UsageError, match="'optimiser'"):
        make_training(alg="vdn", env=door).learner.load_models(str(tmp_path))
