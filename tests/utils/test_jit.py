import numba
from numba.core.caching import CacheImpl

from mact.utils.jit import Compiler


def test_a_function_is_compiled_where_no_cache_can_be_written(monkeypatch):
    monkeypatch.setattr(CacheImpl, "_locator_classes", [])
    double = Compiler([]).entry_point(lambda x: 2 * x)
    assert double(21) == 42
    assert double.signatures == [(numba.intp,)]
    assert double.stats.cache_path is None
