"""The replay read as one stream, in which the oldest slot follows the newest."""

import torch.nn.functional as F
from torch import Tensor

from ...components.streams import Stream
from ...data.sequence_replay import SequenceReplay


def read_stream(replay: SequenceReplay, slots: Tensor) -> Stream:
    """`slots` (B, T) count from the oldest that is held, and may pass either end."""
    slots, fields = slots % len(replay), replay.slots
    places = (replay.slots_written - len(replay) + slots) % replay.capacity
    begins = (fields["steps_before"][places] == 0) | (slots == 0)
    before = (places - 1 + begins.long()) % replay.capacity  # never a slot that is unwritten
    actions = F.one_hot(fields["actions"][before], replay.layout.n_actions).float()
    return Stream(
        obs=fields["obs"][places],
        avail_actions=fields["avail_actions"][places],
        actions=actions * ~begins[..., None, None],
        rewards=fields["rewards"][before] * ~begins,
        continues=fields["continues"][before] & ~begins,
        begins=begins,
    )
