"""An algorithm's settings that follow the team's size or the map."""

from types import SimpleNamespace
from typing import Any

from pydantic import ConfigDict, PositiveInt

from ..utils.settings import Settings
from .layers import Layer, merge

RULE_KEYS = ("per_team_size", "per_map")


class TaskRules(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    per_team_size: dict[PositiveInt, dict[str, Any]] | None = None  # from that many agents up
    per_map: dict[str, dict[str, Any]] | None = None

    def settings_for(self, n_agents: int, task: str) -> dict[str, Any]:
        by_size = sorted((self.per_team_size or {}).items())
        sized = [values for size, values in by_size if size <= n_agents]
        return merge([*sized, (self.per_map or {}).get(task, {})])


def split_rules(files: list[Layer]) -> tuple[list[Layer], TaskRules | None]:
    """The files without their rules, so that a stored config shows only the values used."""
    found = {key: layer.values[key] for layer in files for key in RULE_KEYS if key in layer.values}
    plain = [
        layer._replace(values={k: v for k, v in layer.values.items() if k not in RULE_KEYS})
        for layer in files
    ]
    return plain, TaskRules.from_args(SimpleNamespace(**found)) if found else None
