"""An update is thousands of small kernels, and a GPU runs them faster than Python can launch them.

Captured once as a CUDA graph, they are launched together.
"""

from collections.abc import Callable, Iterable
from copy import deepcopy
from typing import Any, NamedTuple, TypeVar

import torch
from torch import Tensor, nn

PLAIN_CALLS = 2  # before the capture. They allocate optimisers' moments and libraries' workspaces
KNOWN_PACKAGES = ("torch", __name__.partition(".")[0])

Batch = TypeVar("Batch", bound=Tensor | tuple[Tensor, ...])
Stats = dict[str, Tensor]


def can_be_captured(parts: Iterable[object]) -> bool:
    """Only ours. A replay skips all Python, so it would freeze a counter in someone else's."""
    layers = (m for p in parts for m in (p.modules() if isinstance(p, nn.Module) else [p]))
    return all(type(layer).__module__.partition(".")[0] in KNOWN_PACKAGES for layer in layers)


def _fields(batch: Tensor | tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return (batch,) if isinstance(batch, Tensor) else batch


def _detached(stats: Stats) -> Stats:
    """A loss that outlived its update would tie the next one's gradients to the wrong stream."""
    return {name: value.detach() for name, value in stats.items()}


class Capture(NamedTuple):
    graph: torch.cuda.CUDAGraph
    batch: Any  # the memory that it reads
    stats: Stats  # and that it writes

    def replay(self, batch: Tensor | tuple[Tensor, ...]) -> Stats:
        for place, field in zip(_fields(self.batch), _fields(batch), strict=True):
            place.copy_(field)
        self.graph.replay()
        return {name: value.clone() for name, value in self.stats.items()}


class CudaGraphs:
    """A learner's updates, by name.

    An update must do the same work on all batches of one shape: it reads no tensor's value in
    Python, and all that it changes, it changes in place.
    """

    def __init__(self, generators: Iterable[torch.Generator]) -> None:
        self.generators = list(generators)
        self.shapes: dict[str, list[torch.Size]] = {}
        self.calls: dict[str, int] = {}  # since those shapes last changed
        self.captures: dict[str, Capture] = {}

    def run(self, name: str, update: Callable[[Batch], Stats], batch: Batch) -> Stats:
        if (shapes := [field.shape for field in _fields(batch)]) != self.shapes.get(name):
            self.shapes[name], self.calls[name] = shapes, 0
            self.captures.pop(name, None)
        self.calls[name] += 1
        if self.calls[name] <= PLAIN_CALLS:
            return _detached(update(batch))
        if name not in self.captures:
            graph, kept = torch.cuda.CUDAGraph(), deepcopy(batch)
            for generator in self.generators:
                graph.register_generator_state(generator)
            # The calling program's other threads may go on using the GPU meanwhile.
            with torch.cuda.graph(graph, capture_error_mode="thread_local"):
                self.captures[name] = Capture(graph, kept, _detached(update(kept)))
        return self.captures[name].replay(batch)
