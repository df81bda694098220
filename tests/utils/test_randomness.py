import torch
from support import generator
from torch.testing import assert_close

from mact.utils.randomness import derive_seed, sample_index, seeded_initialisation


def test_draws_follow_the_weights():
    draws = sample_index(torch.tensor([0, 1.0, 0, 3, 0]), generator(), count=20_000)
    shares = draws.bincount(minlength=5) / len(draws)
    assert_close(shares, torch.tensor([0, 0.25, 0, 0.75, 0]), atol=0.01, rtol=0)


def test_extreme_random_numbers_never_draw_a_zero_weight(monkeypatch):
    monkeypatch.setattr(torch, "rand", lambda *_, **__: torch.tensor([0, 1 - 2**-24]))
    assert sample_index(torch.tensor([0, 0.3, 0.3, 0]), generator(), count=2).tolist() == [1, 2]


def test_seeds_differ_by_run_and_by_purpose():
    assert len({derive_seed(seed, purpose) for seed in range(3) for purpose in "abc"}) == 9


def test_initialisation_is_repeatable_and_leaves_the_global_stream_alone():
    before, weights = torch.get_rng_state(), []
    for seed in (1, 1, 2):
        with seeded_initialisation(seed, "layer"):
            weights.append(torch.nn.Linear(1, 1).weight.item())
    assert weights[0] == weights[1] != weights[2]
    assert torch.equal(torch.get_rng_state(), before)
