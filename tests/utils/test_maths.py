import math

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch import tensor
from torch.testing import assert_close

from mact.utils.maths import masked_mean, squash, symexp, symlog, two_hot, unsquash

BINS = tensor([-2.0, 0.0, 1.0, 5.0])


@pytest.mark.parametrize(
    ("value", "weights"),
    [
        (2.0, [0, 0, 0.75, 0.25]),
        (-0.5, [0.25, 0.75, 0, 0]),
        (0.0, [0, 1, 0, 0]),
        (-9.0, [1, 0, 0, 0]),
        (9.0, [0, 0, 0, 1]),
    ],
)
def test_two_hot(value, weights):
    assert two_hot(tensor([value]), BINS).tolist() == [weights]


@given(st.floats(-2, 5))
def test_two_hot_keeps_the_mean(value):
    assert two_hot(tensor([value]), BINS) @ BINS == pytest.approx(value, abs=1e-5)


def test_compressions_and_their_inverses():
    values = tensor([-math.e, -0.5, 0, 1, math.e**2])
    assert_close(squash(values), tensor([-2, -0.5, 0, 1, 3]))
    assert_close(symlog(tensor([1 - math.e, 0, math.e**2 - 1])), tensor([-1.0, 0, 2]))
    assert_close(unsquash(squash(values)), values)
    assert_close(symexp(symlog(values)), values)


def test_masked_mean_broadcasts_and_survives_an_empty_mask():
    values = tensor([[1.0, 3.0], [50.0, 70.0]])
    assert masked_mean(values, tensor([[True], [False]])) == 2
    assert masked_mean(values, torch.zeros(2, 1, dtype=torch.bool)) == 0
