"""Which columns of an observation describe which entity, and which action targets it."""

from dataclasses import dataclass, replace

NO_TARGET = -1
ALLY = "ally"  # the name of the group whose rows are the other agents, in order


@dataclass(frozen=True)
class EntityGroup:
    """`count` consecutive rows of one kind of entity, from column `start` on."""

    name: str
    start: int
    count: int
    features: tuple[str, ...]  # the name of each column of a row
    ordered: bool = False  # a row's place may mean something, as a cell's does in a grid
    shared: bool = True  # a row describes the same entity whoever observes it
    # The columns of the agent's own position, if a row begins with a position in the same frame.
    measured_from: tuple[int, ...] = ()

    @property
    def width(self) -> int:
        return len(self.features)

    @property
    def stop(self) -> int:
        return self.start + self.count * self.width


@dataclass(frozen=True)
class EntityLayout:
    """The structure of one agent's observation. Columns outside every group describe the agent.

    Entities are numbered through `groups` in order. `action_targets[agent][action]` is the entity
    that the action is aimed at, or `NO_TARGET`.

    An action may have P > 1 parts, each a choice among `n_choices`, and is then never aimed. Their
    masks and logits lie side by side in A, and every tensor of actions gains an axis P after N.
    """

    obs_size: int
    groups: tuple[EntityGroup, ...]
    action_targets: tuple[tuple[int, ...], ...]
    action_parts: int = 1
    continuous_actions: bool = False  # a part's choices are even steps of one number

    @classmethod
    def flat(cls, obs_size: int, n_agents: int, n_actions: int) -> "EntityLayout":
        """The layout of an environment that declares none: no entities and no targets."""
        return cls(obs_size, (), ((NO_TARGET,) * n_actions,) * n_agents)

    @property
    def n_agents(self) -> int:
        return len(self.action_targets)

    @property
    def n_actions(self) -> int:
        return len(self.action_targets[0])

    @property
    def n_choices(self) -> int:
        return self.n_actions // self.action_parts

    @property
    def action_shape(self) -> tuple[int, ...]:
        """Of one agent's action."""
        return (self.action_parts,) if self.action_parts > 1 else ()

    @property
    def n_entities(self) -> int:
        return sum(group.count for group in self.groups)

    @property
    def own_columns(self) -> tuple[int, ...]:
        taken = {column for group in self.groups for column in range(group.start, group.stop)}
        return tuple(column for column in range(self.obs_size) if column not in taken)

    def as_observed(self) -> "EntityLayout":
        """For a reader that is given positions as the task gives them."""
        return replace(self, groups=tuple(replace(g, measured_from=()) for g in self.groups))

    def identities(self, agent: int) -> list[tuple[str, int]]:
        """Who each of `agent`'s entities is: a group's name, and an index that all agents share."""
        return [
            (group.name, row + (group.name == ALLY and row >= agent))
            if group.shared
            else (f"{group.name} of agent {agent}", row)
            for group in self.groups
            for row in range(group.count)
        ]
