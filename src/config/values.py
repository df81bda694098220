"""What a value without quotes means. Files and the words after `with` both ask here."""

import ast
import re
import warnings
from contextlib import suppress
from math import inf, nan
from typing import Any

NULLS = ("null", "None", "~")
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
NON_FINITE = {".inf": inf, "+.inf": inf, "-.inf": -inf, ".nan": nan}
DECIMAL = re.compile(r"[-+]?(\d[\d_]*\.?[\d_]*|\.\d+)(?P<exponent>[eE][-+]?\d+)?")

# Their values are names, so 1.10 and 1e5 must keep their spelling.
TEXT_KEYS = {"name", "banner", "label", "hypergroup", "local_results_path", "checkpoint_path"}
TEXT_KEYS |= {"data", "wandb_team", "wandb_project"}
TEXT_ENV_ARGS = {"game_version", "map_file", "replay_dir", "replay_prefix"}


def takes_text(dotted_key: str) -> bool:
    """The key may stand under others, as in a sweep's `overrides.label`."""
    *above, name = dotted_key.split(".")
    if "env_args" in above:
        return above[-1] == "env_args" and name in TEXT_ENV_ARGS
    return name in TEXT_KEYS


def text_value(text: str) -> str | None:
    return None if text in NULLS or text.lower() == "null" else text


def plain_value(text: str) -> Any:
    """Null, a truth value, a number, a Python tuple, or else the text itself."""
    if text_value(text) is None:
        return None
    if (word := (TRUTHS | NON_FINITE).get(text.lower())) is not None:
        return word
    with suppress(ValueError):
        return _number(text)
    # In 50,000 the comma separates thousands. As two values, it would be two jobs of a sweep.
    is_tuple = text.startswith("(") or ("," in text and not re.search(r",0\d", text))
    return python_value(text) if is_tuple else text


def python_value(text: str) -> Any:
    """As Sacred reads it: a Python literal, or else the text itself."""
    try:
        with warnings.catch_warnings(action="ignore"):  # Python has opinions on names like 1in2
            return ast.literal_eval(text)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return text


def _number(text: str) -> int | float:
    """5e4 is a count and 3e-4 is a rate. 010 is neither 8 nor 10, but text."""
    if not text.isascii():
        raise ValueError(text)
    form = DECIMAL.fullmatch(text)
    if not form or not (form["exponent"] or "." in text):
        return int(text, 0)
    value = float(text)
    is_count = form["exponent"] and value.is_integer() and abs(value) < 2**53
    return int(value) if is_count else value
