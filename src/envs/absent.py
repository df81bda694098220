"""Stands in for the environment of a run that has only `data`."""

from typing import Any, NoReturn

from ..utils.errors import UsageError
from .multiagentenv import MultiAgentEnv

NO_ENV = "none"
NOTHING_TO_PLAY = (
    "This run has no environment to play. To test its team on one, start a run there with "
    "checkpoint_path=ITS_MODELS_FOLDER evaluate=True."
)


class AbsentEnv(MultiAgentEnv):
    """Its `env_args` are the task's sizes, which were read from the data."""

    cheap_to_step = True  # so that no worker is started

    def __init__(self, sizes: dict[str, Any], **_: Any) -> None:
        self.sizes = sizes

    def get_env_info(self) -> dict[str, int]:
        return dict(self.sizes)

    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> NoReturn:
        raise UsageError(NOTHING_TO_PLAY)
