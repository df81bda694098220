"""How an observation is cut into the pieces that become tokens."""

from dataclasses import dataclass
from itertools import accumulate, count, groupby, pairwise
from typing import NamedTuple

from ...components.entity_layout import ALLY, EntityLayout

OWN = -2  # the entity of a piece that describes the observer; distinct from NO_TARGET


class Piece(NamedTuple):
    columns: tuple[int, ...]
    entity: int
    codebook: int


@dataclass(frozen=True)
class Pieces:
    """The K pieces of an observation, own columns first.

    No piece spans two entities, so one unit's move leaves the tokens of the others as they were.
    Entities of one kind share a codebook for the same piece of their rows.
    """

    layout: EntityLayout
    width: int
    each: tuple[Piece, ...]

    @classmethod
    def cut(cls, layout: EntityLayout, width: int) -> "Pieces":
        kinds = [{OWN: layout.own_columns}]
        entities = iter(range(layout.n_entities))
        for group in layout.groups:
            starts = range(group.start, group.stop, group.width)
            kinds.append({next(entities): tuple(range(at, at + group.width)) for at in starts})

        pieces: list[Piece] = []
        for rows in kinds:
            for at in range(0, max(map(len, rows.values()), default=0), width):
                codebook = pieces[-1].codebook + 1 if pieces else 0
                pieces += [Piece(row[at : at + width], e, codebook) for e, row in rows.items()]
        return cls(layout, width, tuple(pieces))

    @classmethod
    def split(cls, layout: EntityLayout, n_pieces: int) -> "Pieces":
        """Runs of columns of about one length, whatever they describe, with one codebook."""
        bounds = [layout.obs_size * k // n_pieces for k in range(n_pieces + 1)]
        pieces = tuple(Piece(tuple(range(*ends)), OWN, 0) for ends in pairwise(bounds))
        return cls(layout, max(len(piece.columns) for piece in pieces), pieces)

    def __len__(self) -> int:
        return len(self.each)

    @property
    def blocks(self) -> list[slice]:
        """The run of pieces that uses each codebook."""
        return _runs([piece.codebook for piece in self.each])

    def subjects(self) -> list[list[int]]:
        """A number below N * K for what each agent's pieces describe: (N, K).

        The n-th piece about one unit has the same number whoever observes it, itself included.
        """
        numbers: dict[tuple[tuple[str, int], int], int] = {}
        subjects = []
        for agent in range(self.layout.n_agents):
            units = dict(enumerate(self.layout.identities(agent))) | {OWN: (ALLY, agent)}
            counters = {entity: count() for entity in units}
            parts = [(units[piece.entity], next(counters[piece.entity])) for piece in self.each]
            subjects.append([numbers.setdefault(part, len(numbers)) for part in parts])
        return subjects


def _runs(labels: list[object]) -> list[slice]:
    lengths = (len(list(run)) for _, run in groupby(labels))
    return [slice(*ends) for ends in pairwise(accumulate(lengths, initial=0))]
