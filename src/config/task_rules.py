"""An algorithm's settings that follow the team's size or the map."""

from types import SimpleNamespace
from typing import Any

from pydantic import ConfigDict, PositiveInt

from ..utils.settings import Settings
from .layers import Layer, merge, naming_sources

RULE_KEYS = ("per_team_size", "per_map")
FOR_THIS_TASK = "for this task"


class TaskRules(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    per_team_size: dict[PositiveInt, dict[str, Any]] | None = None  # from that many agents up
    per_map: dict[str, dict[str, Any]] | None = None

    def settings_for(self, n_agents: int, task: str) -> dict[str, Any]:
        by_size = sorted((self.per_team_size or {}).items())
        sized = [values for size, values in by_size if size <= n_agents]
        return merge([*sized, (self.per_map or {}).get(task, {})])


def has_rules(files: list[Layer]) -> bool:
    return any(key in part.values for file in files for part in file.lineage() for key in RULE_KEYS)


def without_rules(files: list[Layer]) -> list[Layer]:
    """A layer for each file and each that it extends. A stored config shows only values used."""
    return [_plain(part) for file in files for part in file.lineage()]


def with_rules_applied(files: list[Layer], n_agents: int, task: str) -> list[Layer]:
    """A file's rules beat its own values, and lose to a file that extends it.

    Such a file can also set `per_map` or `per_team_size` to null, and so be rid of them.
    """
    layers: list[Layer] = []
    last_rules: list[Layer] = []
    for file in files:
        lineage = file.lineage()
        for index, part in enumerate(lineage):
            heirs = [heir.values for heir in lineage[index:]]
            kept = [key for key in RULE_KEYS if all(h.get(key, {}) is not None for h in heirs)]
            with naming_sources([part]):
                found = {key: part.values.get(key) for key in kept}
                chosen = TaskRules.from_args(SimpleNamespace(**found)).settings_for(n_agents, task)
            rules = Layer(f"{part.source}, {FOR_THIS_TASK}", chosen, is_shipped=part.is_shipped)
            layers.append(_plain(part))
            (last_rules if part is file else layers).append(rules)
    return layers + last_rules


def keys_set_by_rules(layers: list[Layer]) -> list[str]:
    last_setters = {key: layer for layer in layers for key in layer.values}
    return [key for key, layer in last_setters.items() if layer.source.endswith(FOR_THIS_TASK)]


def _plain(layer: Layer) -> Layer:
    values = {key: value for key, value in layer.values.items() if key not in RULE_KEYS}
    return layer._replace(values=values, base=None)
