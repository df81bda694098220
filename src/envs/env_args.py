"""Checks on `env_args` that name the key at fault."""

from collections.abc import Collection, Iterable
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..utils.errors import UsageError, unknown_choice


class EnvArgs(BaseModel):
    model_config = ConfigDict(frozen=True, strict=True, allow_inf_nan=False)

    seed: int | None = Field(None, ge=0, lt=2**32)


Args = TypeVar("Args", bound=EnvArgs)


def parse_env_args(kind: type[Args], env_args: dict[str, Any]) -> Args:
    """Keys that `kind` lacks are refused, unless it keeps them for the package's constructor."""
    if kind.model_config.get("extra") != "allow":
        require_known_keys(env_args, kind.model_fields)
    for key, field in kind.model_fields.items():
        if field.examples and env_args.get(key) is None:
            raise UsageError(f"Choose a task, as in: with env_args.{key}={field.examples[0]}")
    try:
        return kind(**env_args)
    except ValidationError as error:
        reasons = {str(problem["loc"][0]): problem["msg"] for problem in error.errors()}
        lines = (f"env_args.{key}={env_args.get(key)!r}: {why}." for key, why in reasons.items())
        raise UsageError("\n".join(lines), (f"env_args.{key}" for key in reasons)) from None


def require_known_keys(keys: Iterable[str], known: Collection[str]) -> None:
    for key in keys:
        if key not in known:
            raise unknown_choice("key", key, known, "in env_args", f"env_args.{key}")
