"""VDN: the team's value is the sum of its agents'."""

from types import SimpleNamespace

from torch import Tensor, nn

from ...utils.settings import Settings


class VDNMixer(nn.Module):
    settings_type = Settings

    def __init__(self, args: SimpleNamespace | None = None) -> None:
        super().__init__()

    def forward(self, agent_qs: Tensor, states: Tensor) -> Tensor:
        return agent_qs.sum(-1, keepdim=True)
