"""Parameters together with the rule that trains them."""

from collections.abc import Iterable
from math import isfinite
from typing import Any, Self

import torch
from torch import Tensor, nn

from ...utils.errors import UsageError


class Optimiser:
    """A torch optimiser with gradient clipping."""

    def __init__(self, rule: torch.optim.Optimizer, clip: float) -> None:
        self.rule, self.clip = rule, clip
        self._latest: tuple[Tensor, ...] = ()

    @classmethod
    def adam(
        cls, parameters: Iterable[nn.Parameter], lr: float, clip: float, weight_decay: float = 0
    ) -> Self:
        """Fused AdamW, which is plain Adam when there is no weight decay."""
        return cls(torch.optim.AdamW(parameters, lr, weight_decay=weight_decay, fused=True), clip)

    def step(self, loss: Tensor) -> Tensor:
        """Descend `loss`, and return its gradient's norm before clipping."""
        self.rule.zero_grad()
        loss.backward()
        (group,) = self.rule.param_groups
        norm = nn.utils.clip_grad_norm_(group["params"], self.clip, foreach=True)
        if norm.is_cuda and group.get("fused"):  # torch refuses without this, and warns if idle
            group["capturable"] = torch.cuda.is_current_stream_capturing()
        self._descend()
        self._latest = (loss.detach(), norm)
        return norm

    def _descend(self) -> None:
        self.rule.step()

    def has_diverged(self) -> bool:
        """Apart from `step`, because reading a value waits for a GPU."""
        return not all(map(isfinite, self._latest))

    def state_dict(self) -> dict[str, Any]:
        return self.rule.state_dict()

    def load_state_dict(self, state: dict[str, Any]) -> None:
        """Take the moments alone: rates come from the config, also after a checkpoint is loaded."""
        ours = self.rule.state_dict()
        if ("betas" in state["param_groups"][0]) != ("betas" in ours["param_groups"][0]):
            raise UsageError("The checkpoint is another optimiser's: change the key 'optimiser'.")
        self.rule.load_state_dict({**ours, "state": state["state"]})
