"""MATWM's batches: sequences that do not overlap, and are more often recent than old."""

from math import log

import torch
from torch import Tensor

from ...components.streams import Stream


def recent_slots(
    n_held: int, count: int, n_steps: int, decay: float, generator: torch.Generator
) -> Tensor:
    """(count, n_steps + 1), or fewer rows if no more fit. Slot 0 is the oldest.

    The replay is cut into sequences at a random place. These are drawn without replacement, in
    proportion to `decay` to the power of their age in steps.
    """
    device = generator.device
    n_sequences = max(1, n_held // n_steps)
    ages = n_steps * torch.arange(n_sequences, device=device)
    noise = torch.empty(n_sequences, device=device).exponential_(generator=generator)
    drawn = (ages * log(decay) - noise.log()).topk(min(count, n_sequences)).indices
    # The newest sequence runs on into the oldest slots, or the newest steps would seldom be seen.
    overhang = torch.randint(n_steps, (), generator=generator, device=device)
    last = n_held - 1 + overhang - ages[drawn]
    return last[:, None] + torch.arange(-n_steps, 1, device=device)


def with_blank_context(stream: Stream, context_steps: int) -> Stream:
    """Where an episode begins within the first `context_steps` steps, those before it are dropped.

    An agent's first steps follow blanks, and not another episode, so the model must know those.
    """
    begins = stream.begins.clone()
    begins[:, : context_steps + 1] = begins[:, : context_steps + 1].flip(1).cumsum(1).flip(1) > 0
    return stream._replace(
        actions=stream.actions * ~begins[..., None, None],
        rewards=stream.rewards * ~begins,
        continues=stream.continues & ~begins,
        begins=begins,
    )
