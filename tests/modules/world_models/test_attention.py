from math import log

import pytest
import torch
from support import generator
from torch.testing import assert_close

from mact.modules.world_models.attention import attend, attend_to_cache

TYPES = [torch.float32, torch.bfloat16]


@pytest.mark.parametrize("dtype", TYPES)
def test_both_ways_to_attend_give_hand_worked_values(dtype):
    """At width 4, scores are halved: the second query's are 0 and log 3, so its weights are 1:3."""
    queries = torch.tensor([[5, 0, 0, 0], [log(3), 0, 0, 0]])
    keys, values = (
        torch.tensor([[0, 1, 0, 0], [2, 0, 0, 0]]),
        torch.tensor([[4, -8, 0, 1], [8, 0, 4, 1]]),
    )
    parts = [part.view(1, 2, 1, 4).to(dtype) for part in (queries, keys, values)]
    expected = torch.tensor([[4.0, -8, 0, 1], [7, -2, 3, 1]]).view(1, 2, 1, 4)
    tolerance = {"atol": 0.03 if dtype == torch.bfloat16 else 1e-5, "rtol": 0}
    assert_close(attend(*parts, causal=True).float(), expected, **tolerance)
    assert_close(attend_to_cache(*parts, length=2), expected, **tolerance)


@pytest.mark.parametrize("causal", [True, False])
def test_bfloat16_attends_as_float32_does(causal):
    parts = torch.randn(3, 2, 9, 3, 8, generator=generator()).bfloat16()
    assert_close(attend(*parts, causal).float(), attend(*parts.float(), causal), atol=0.03, rtol=0)


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("n_new", [1, 3])
def test_the_unfilled_part_of_a_cache_is_never_read(dtype, n_new):
    queries, keys, values = parts = torch.randn(3, 2, 9, 3, 70, generator=generator()).to(dtype)
    expected = attend(*parts[:, :, :6].float(), causal=True)[:, -n_new:]
    keys[:, 6:] = values[:, 6:] = torch.nan
    assert_close(attend_to_cache(queries[:, 6 - n_new : 6], keys, values, 6), expected)
