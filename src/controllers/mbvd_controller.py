"""MBVD's agents act as QMIX's do. Its learner also needs their memories."""

from typing import Literal

from torch import Tensor

from ..components.episode_buffer import EpisodeBatch
from .basic_controller import BasicMAC, BasicMACSettings


class MBVDControllerSettings(BasicMACSettings):
    agent: Literal["rnn"]
    use_rnn: Literal[True]


class MBVDController(BasicMAC):
    settings_type = MBVDControllerSettings

    def memories(self, batch: EpisodeBatch) -> Tensor:
        """The GRU's state at every step, (B, T, N, H). `agent.fc2` turns it into Q-values."""
        return self._along(batch, self.agent.memories)
