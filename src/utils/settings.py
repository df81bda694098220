"""Typed, frozen views of the config. They hold types and ranges; the values live in YAML."""

from types import SimpleNamespace
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from .errors import UsageError

Fraction = Annotated[float, Field(ge=0, le=1)]


class Settings(BaseModel):
    """The keys that one component reads."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    def idle_keys(self) -> set[str]:
        """Those of its keys that have no effect, given the values of the others."""
        return set()

    @classmethod
    def from_args(cls, args: SimpleNamespace) -> Self:
        try:
            return cls.model_validate(vars(args))
        except ValidationError as error:
            lines = []
            for problem in error.errors():
                key = ".".join(map(str, problem["loc"]))
                if problem["type"] == "missing":
                    lines.append(f"The config lacks the key {key!r}.")
                else:
                    reason = problem["msg"].removeprefix("Value error, ")
                    lines.append(f"{key}={problem['input']!r}: {reason}.")
            raise UsageError("\n".join(lines)) from None
