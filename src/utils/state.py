"""Saving and restoring the named parts of a component."""

from collections.abc import Mapping
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, Protocol

import torch

from .errors import UsageError


class Stateful(Protocol):
    def state_dict(self) -> dict[str, Any]: ...

    def load_state_dict(self, state: dict[str, Any], /) -> Any: ...


def collect_states(parts: Mapping[str, Stateful | torch.Generator]) -> dict[str, Any]:
    return {
        name: part.get_state() if isinstance(part, torch.Generator) else part.state_dict()
        for name, part in parts.items()
    }


def restore_states(parts: Mapping[str, Stateful | torch.Generator], states: dict[str, Any]) -> None:
    for name, part in parts.items():
        if isinstance(part, torch.Generator):
            part.set_state(states[name])
        else:
            part.load_state_dict(states[name])


def save_files(parts: Mapping[str, Stateful], folder: str) -> None:
    """One `NAME.th` for each part, as in EPyMARL."""
    for name, part in parts.items():
        torch.save(part.state_dict(), Path(folder, f"{name}.th"))


def load_files(parts: Mapping[str, Stateful], folder: str) -> None:
    for name, part in parts.items():
        path = Path(folder, f"{name}.th")
        try:
            state = torch.load(path, map_location="cpu", weights_only=True)
        except FileNotFoundError:
            raise UsageError(f"The checkpoint lacks {path}.") from None
        except (OSError, EOFError, RuntimeError, UnpicklingError):
            raise UsageError(f"{path} is damaged, or holds more than weights.") from None
        try:
            part.load_state_dict(state)
        except RuntimeError as error:
            first_difference = str(error).splitlines()[:2][-1].strip()[:300]
            raise UsageError(
                f"{path} was saved for another map or network size: {first_difference}"
            ) from None
