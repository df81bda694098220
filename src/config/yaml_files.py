"""Reading YAML as people write it, within limits."""

import re
from collections import Counter
from io import BytesIO
from pathlib import Path
from typing import Any

import yaml

from ..utils.errors import UsageError

MAX_BYTES = 100_000
MAX_DEPTH = 20
MAX_VALUES = 10_000  # with each alias counted as all that it stands for

EXPONENT_FORM = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$")
CLOCK_FORM = re.compile(r"\d+(:\d+)+$")


def exponent_value(text: str) -> int | float:
    """5e4 is a count and 3e-4 is a rate."""
    value = float(text)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


class _Loader(yaml.SafeLoader):
    """PyYAML's own takes 3e-4 and None for text, 2024-05-01 for a date and 4:00:00 for 14400."""

    # These come before PyYAML's rules, which would make a float of 1.0e+3.
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [("!exponent", EXPONENT_FORM), ("tag:yaml.org,2002:str", CLOCK_FORM), *rules]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


_Loader.add_implicit_resolver("tag:yaml.org,2002:null", re.compile("None$"), ["N"])
_Loader.add_constructor("!exponent", lambda _, node: exponent_value(node.value))
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda _, node: node.value)


def read_yaml(path: Path) -> tuple[dict[str, Any], list[str]]:
    """The file's mapping, and the keys that it sets more than once."""
    try:
        with path.open("rb") as file:
            content = BytesIO(file.read(MAX_BYTES + 1))
        if len(content.getvalue()) > MAX_BYTES:
            raise ValueError(f"a config file may have at most {MAX_BYTES:,} bytes.")
        content.name = path.name  # for PyYAML's messages
        loader = _Loader(content)
        root = loader.get_single_node()
        repeated = _survey(root)
        values = root and loader.construct_document(root)
    except RecursionError:
        raise UsageError(f"Cannot read {path}: it nests deeper than {MAX_DEPTH} levels.") from None
    except (OSError, ValueError, yaml.YAMLError) as error:
        raise UsageError(f"Cannot read {path}: {error}") from None
    if not isinstance(values, dict) or not all(isinstance(key, str) for key in values):
        raise UsageError(f"{path} must hold lines of the form 'key: value'.")
    return values, repeated


def _survey(root: yaml.Node | None) -> list[str]:
    """Enforce the limits before any alias is expanded, and find the repeated keys."""
    repeated, waiting = set(), [(root, 0)]
    for _ in range(MAX_VALUES):
        node, depth = waiting.pop()
        if depth > MAX_DEPTH:
            raise RecursionError
        if isinstance(node, yaml.MappingNode):
            keys = [key.value for key, _ in node.value if isinstance(key, yaml.ScalarNode)]
            repeated |= {key for key, count in Counter(keys).items() if count > 1}
            waiting += [(part, depth + 1) for pair in node.value for part in pair]
        elif isinstance(node, yaml.SequenceNode):
            waiting += [(item, depth + 1) for item in node.value]
        if not waiting:
            return sorted(repeated)
    raise ValueError(f"a config file may have at most {MAX_VALUES:,} keys and values.")
