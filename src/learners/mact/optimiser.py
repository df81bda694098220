"""A network together with the rule that trains it."""

from typing import Any

import torch
from torch import Tensor, nn


class Optimiser:
    """Fused AdamW with gradient clipping; plain Adam when there is no weight decay."""

    def __init__(self, network: nn.Module, lr: float, clip: float, weight_decay: float = 0) -> None:
        self.parameters, self.clip = list(network.parameters()), clip
        self.adam = torch.optim.AdamW(self.parameters, lr, weight_decay=weight_decay, fused=True)

    def step(self, loss: Tensor) -> None:
        self.adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(self.parameters, self.clip, foreach=True)
        self.adam.step()

    def state_dict(self) -> dict[str, Any]:
        """The moments alone: rates come from the config, also after a checkpoint is loaded."""
        return {"moments": self.adam.state_dict()["state"]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.adam.load_state_dict({**self.adam.state_dict(), "state": state["moments"]})
