"""The two ways in which numba compiles our functions."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast
from zlib import crc32

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])

# Building the wrappers through which Python could call each kernel only slows compilation.
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


class Compiler:
    """Decorators for the functions in `sources`, with further `options` for `njit`."""

    def __init__(self, sources: Iterable[Path], **options: Any) -> None:
        files = [Path(__file__), *sorted(sources)]
        self._checksum = crc32(b"".join(file.read_bytes() for file in files))
        self._options: dict[str, Any] = options | {"error_model": "numpy"}

    def kernel(self, function: Function) -> Function:
        """Compile a function that only compiled code calls."""
        return cast(Function, njit(function, **self._options, **_NO_WRAPPERS))

    def entry_point(self, function: Function) -> Function:
        """Compile a function that Python calls, and cache it on disk with the kernels it uses."""
        # numba notices edits to the function's own file only. The cache file is named after the
        # function, so this keeps an edit to any other source from leaving old code in force.
        function.__qualname__ += f"_{self._checksum:08x}"
        with suppress(RuntimeError):  # no folder can be written, so each process compiles anew
            return cast(Function, njit(function, **self._options, cache=True))
        return cast(Function, njit(function, **self._options))
