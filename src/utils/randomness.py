"""One random stream per purpose, all derived from the run's seed."""

from collections.abc import Iterator
from contextlib import contextmanager
from zlib import crc32

import numpy as np
import torch
from torch import Tensor


def derive_seed(seed: int, purpose: str) -> int:
    """A 32-bit seed that is unrelated to that of any other `purpose`."""
    return int(np.random.SeedSequence([seed, crc32(purpose.encode())]).generate_state(1)[0])


def make_generator(seed: int, purpose: str, device: str = "cpu") -> torch.Generator:
    return torch.Generator(device).manual_seed(derive_seed(seed, purpose))


@contextmanager
def seeded_initialisation(seed: int, purpose: str) -> Iterator[None]:
    """Layers draw their weights from torch's global CPU stream: lend them one of their own."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(derive_seed(seed, purpose))
        yield


def sample_index(weights: Tensor, generator: torch.Generator, count: int = 1) -> Tensor:
    """Draw `count` indices in proportion to `weights`: (..., C) -> (..., count).

    Inverting the running sum takes one random number a draw, where `torch.multinomial` takes C.
    The threshold lies in (0, total], so an index of weight zero is never drawn.
    """
    running = weights.cumsum(-1)
    uniform = torch.rand((*weights.shape[:-1], count), generator=generator, device=weights.device)
    return torch.searchsorted(running, (1 - uniform) * running[..., -1:])
