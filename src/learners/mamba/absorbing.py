"""MAMBA's sequences, in which a true end leads to an absorbing state."""

import torch
import torch.nn.functional as F

from ...components.streams import Stream


def with_absorbing_states(stream: Stream, generator: torch.Generator) -> Stream:
    """The slot after each true end becomes two absorbing ones, and as many slots drop off the end.

    There an agent sees zeros and may take any action. The step from the first to the second, by a
    random action, teaches the model that it earns nothing and stays.
    """
    n_sequences, n_slots, n_agents, n_actions = stream.actions.shape
    device = stream.actions.device
    times = torch.arange(n_slots, device=device).repeat(n_sequences, 1)
    sources = torch.searchsorted((1 + stream.has_ended).cumsum(1), times, right=True)
    rows = torch.arange(n_sequences, device=device)[:, None]
    stream = Stream(*(field[rows, sources] for field in stream))

    is_second = F.pad(sources.diff() == 0, (1, 0))
    absorbing = stream.has_ended[..., None, None]
    drawn = torch.randint(n_actions, (*times.shape, n_agents), generator=generator, device=device)
    return stream._replace(
        obs=stream.obs * ~absorbing,
        avail_actions=stream.avail_actions | absorbing,
        actions=torch.where(
            is_second[..., None, None], F.one_hot(drawn, n_actions), stream.actions
        ),
        rewards=stream.rewards * ~is_second,
    )
