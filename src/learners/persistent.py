"""Models, checkpoints and random streams, for a learner that builds its parts on their device."""

from abc import ABC, abstractmethod
from types import SimpleNamespace
from typing import Any

import torch

from ..utils.logging import Logger
from ..utils.randomness import make_generator
from ..utils.settings import Settings
from ..utils.state import Stateful, collect_states, load_files, restore_states, save_files


class PersistentLearner(ABC):
    settings_type: type[Settings]
    random_streams: tuple[str, ...]

    def __init__(
        self, mac: Any, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        self.settings: Any = self.settings_type.from_args(args)
        self.mac, self.logger = mac, logger
        self.generators = {
            name: make_generator(args.seed, name, args.device) for name in self.random_streams
        }

    @abstractmethod
    def _models(self) -> dict[str, Stateful]:
        """Networks and optimisers apart from the controller's, by the name of their file."""

    def cuda(self) -> None:  # noqa: B027
        """Nothing to move: every part was built on `args.device`."""

    def save_models(self, path: str) -> None:
        self.mac.save_models(path)
        save_files(self._models(), path)

    def load_models(self, path: str) -> None:
        self.mac.load_models(path)
        load_files(self._models(), path)

    def state_dict(self) -> dict[str, Any]:
        return collect_states(self._parts())

    def load_state_dict(self, state: dict[str, Any]) -> None:
        restore_states(self._parts(), state)

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        return {"mac": self.mac, **self._models(), **self.generators}
