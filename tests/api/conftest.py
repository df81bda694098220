from functools import cache

import pytest
from support import TINY_MACT, TINY_RIVALS

import mact
from mact.config.layers import read_updates


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """A small run on 3m, to read and not to change."""

    @cache
    def train(alg, *words):
        small = TINY_MACT if alg in ("mact", "mact_paper", "marie") else ["batch_size=2"]
        small = TINY_RIVALS.get(alg, small)
        settings = read_updates([*small, "t_max=120", "seed=1", "test_nepisode=2", *words]).values
        return mact.train(
            alg, "sc2sim", local_results_path=tmp_path_factory.mktemp(alg), **settings
        )

    return train
