"""Entities as a user declares them, and the layout that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from math import prod
from typing import Annotated, Any, NamedTuple

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    TypeAdapter,
    ValidationError,
)

from ..components.entity_layout import ALLY, NO_TARGET, EntityGroup, EntityLayout
from ..utils.errors import UsageError

KEY = "env_args.entities"


class Part(NamedTuple):
    """Where one entry of a Dict observation lies in the flat vector."""

    start: int
    shape: tuple[int, ...]


class Rows(BaseModel):
    """One kind of entity. What is left out comes from the observation's part of the same name."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    start: NonNegativeInt | None = None  # the first column
    count: NonNegativeInt | None = None
    features: PositiveInt | Annotated[list[str], Field(min_length=1)] | None = None
    first_action: int | None = None  # this action aims at the first row, the next at the second
    shared: bool = True  # False if each agent's rows describe entities of its own
    # The columns of the agent's own position, if a row begins with a position in the same frame.
    measured_from: list[NonNegativeInt] = Field(default=[])


def entity_layout_from(
    declared: Mapping[str, Any],
    parts: Mapping[str, Part],
    obs_size: int,
    actions: Sequence[range],
) -> EntityLayout | None:
    """Each two-dimensional part is rows of entities too. `actions` are each agent's own numbers."""
    kinds = {name: Rows() for name, part in parts.items() if len(part.shape) == 2}
    kinds |= _parse(declared)
    groups = [_group(name, rows, parts.get(name), obs_size) for name, rows in kinds.items()]
    groups = sorted((group for group in groups if group.count), key=lambda group: group.start)
    for earlier, later in pairwise(groups):
        if later.start < earlier.stop:
            raise _mistake(later.name, f"it overlaps {earlier.name}, at column {later.start}")
    own = EntityLayout(obs_size, tuple(groups), ()).own_columns
    for group in groups:
        if strays := [column for column in group.measured_from if column not in own]:
            raise _mistake(group.name, f"measured_from needs the agent's own columns, not {strays}")
    targets = _targets(groups, _first_actions(groups, kinds, actions), actions)
    width = max(map(len, actions))
    by_agent = tuple(
        tuple(targets.get(action, NO_TARGET) for action in own) + (NO_TARGET,) * (width - len(own))
        for own in actions
    )
    named = tuple(_unless_false_ally(group, len(actions)) for group in groups)
    return EntityLayout(obs_size, named, by_agent) if groups else None


def _parse(declared: Mapping[str, Any]) -> dict[str, Rows]:
    try:
        return TypeAdapter(dict[str, Rows]).validate_python(declared)
    except ValidationError as error:
        problem = error.errors()[0]
        place = ".".join([KEY, *map(str, problem["loc"][:2])])
        raise UsageError(
            f"{place}={problem['input']!r}: {problem['msg']}. Each kind of entity is a mapping "
            f"with some of: {', '.join(Rows.model_fields)}.",
            [KEY],
        ) from None


def _group(name: str, rows: Rows, part: Part | None, obs_size: int) -> EntityGroup:
    start, count, features = rows.start, rows.count, rows.features
    if features is None and part and len(part.shape) > 1:
        features = part.shape[-1]
    width = len(features) if isinstance(features, list) else features
    if part and width and start is None:
        size = prod(part.shape)
        start, count = part.start, size // width if count is None else count
        if count * width != size or (len(part.shape) == 2 and width != part.shape[1]):
            raise _mistake(name, f"rows of {width} features do not make up its shape, {part.shape}")
    if start is None or count is None or width is None:
        raise _mistake(name, "give its start, count and features, or the name of a Dict's entry")
    if (stop := start + count * width) > obs_size:
        raise _mistake(name, f"it needs {stop} columns, and an observation has {obs_size}")
    names = features if isinstance(features, list) else map(str, range(width))
    if len(rows.measured_from) > width:
        raise _mistake(name, f"measured_from has more columns than a row, which has {width}")
    return EntityGroup(
        name,
        start,
        count,
        tuple(names),
        ordered=True,
        shared=rows.shared,
        measured_from=tuple(rows.measured_from),
    )


def _first_actions(
    groups: Sequence[EntityGroup], kinds: Mapping[str, Rows], actions: Sequence[range]
) -> dict[str, int | None]:
    """Unless aims are declared, action i picks row i of the one kind with a row for each action."""
    if any("first_action" in rows.model_fields_set for rows in kinds.values()):
        return {name: rows.first_action for name, rows in kinds.items()}
    fitting = [group.name for group in groups if group.count == len(actions[0])]
    return {fitting[0]: actions[0].start} if len(fitting) == len(set(actions)) == 1 else {}


def _targets(
    groups: Sequence[EntityGroup], first_actions: Mapping[str, int | None], actions: Sequence[range]
) -> dict[int, int]:
    """The entity that each aimed action is aimed at."""
    targets: dict[int, int] = {}
    first_entity = 0
    for group in groups:
        if (first := first_actions.get(group.name)) is not None:
            for row, action in enumerate(range(first, first + group.count)):
                if not any(action in own for own in actions):
                    raise _mistake(group.name, f"row {row} needs action {action}, which none has")
                if action in targets:
                    raise _mistake(group.name, f"action {action} is aimed at another entity")
                targets[action] = first_entity + row
        first_entity += group.count
    return targets


def _unless_false_ally(group: EntityGroup, n_agents: int) -> EntityGroup:
    """The name `ally` promises one row for each other agent."""
    if group.name == ALLY and group.count != n_agents - 1:
        return replace(group, name=f"{ALLY} rows")
    return group


def _mistake(name: str, reason: str) -> UsageError:
    return UsageError(f"{KEY}.{name}: {reason}.", [KEY])
