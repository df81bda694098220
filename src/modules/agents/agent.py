"""What the per-agent networks share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import torch
from torch import Tensor, nn

Step = Callable[[Tensor, Tensor], tuple[Tensor, Tensor]]


def scan(step: Step, inputs: Tensor, start: Tensor, rows_per_step: list[int]) -> Tensor:
    """The outputs of `step` over episodes that are packed step by step, the longest first."""
    hidden, outputs = start.expand(rows_per_step[0], -1), []
    for rows in inputs.split(rows_per_step):
        output, hidden = step(rows, hidden if len(hidden) == len(rows) else hidden[: len(rows)])
        outputs.append(output)
    return torch.cat(outputs)


class Agent(nn.Module, ABC):
    """A row is one agent at one step of one episode. An episode's N rows are consecutive."""

    # A subclass's `forward` is obeyed by this class's `unroll`. Each new `unroll` must say so anew.
    unroll_follows_forward = True

    @abstractmethod
    def init_hidden(self) -> Tensor:
        """The memory at the start of an episode: (1, memory)."""

    @abstractmethod
    def forward(self, inputs: Tensor, hidden_state: Tensor) -> tuple[Tensor, Tensor]:
        """One step: (rows, inputs) and the memory -> (rows, A) and the next, (rows, memory)."""

    def unroll(self, inputs: Tensor, rows_per_step: list[int]) -> Tensor:
        """Whole episodes, packed as for `scan`: (rows, inputs) -> (rows, A)."""
        return scan(self, inputs, self.init_hidden(), rows_per_step)
