"""The late stage of a long run.

By then the policy has found the errors of its model, and gains more from those than from playing
better. So a second model is trained, and imagined steps on which the two disagree pay less.
"""

from enum import Enum, auto

CATCH_UP_ROUNDS = 40  # in which the second model learns, before it is listened to
SETTLED_PULL = 0.3  # of `uniform_kl_coef`: a team that plays for chance mistakes plays too safe


class Stage(Enum):
    EARLY = auto()
    CATCHING_UP = auto()
    SETTLED = auto()

    @classmethod
    def at(cls, steps: int, settle_after: int | None, steps_between_rounds: int) -> "Stage":
        if settle_after is None or steps < settle_after:
            return cls.EARLY
        has_caught_up = steps >= settle_after + CATCH_UP_ROUNDS * steps_between_rounds
        return cls.SETTLED if has_caught_up else cls.CATCHING_UP
