"""The simulator's two numba decorators."""

from pathlib import Path

from ...utils.jit import Compiler

_PACKAGE = Path(__file__).parent
_COMPILER = Compiler([*_PACKAGE.glob("*.py"), _PACKAGE.parent / "smac" / "actions.py"])
kernel, entry_point = _COMPILER.kernel, _COMPILER.entry_point
