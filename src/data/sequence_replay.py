"""Sequence replay: a ring of time steps from which stretches of episodes are drawn."""

from itertools import pairwise
from typing import Any, NamedTuple, Self

import torch
import torch.nn.functional as F
from torch import Tensor

from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch
from ..components.segments import RECALLED_ACTIONS, Segments
from ..modules.views import in_sight
from ..utils.randomness import sample_index
from ..utils.state import APPEND_ONLY

REAL_SHARE = 0.5  # of the draws pass over logs, or a few real steps could not correct many logged


def unseen_for(layout: EntityLayout, obs: Tensor) -> Tensor:
    """How many steps back each column was last in sight: (T, N, O) -> the same.

    0 means never, or longer ago than a byte can count.
    """
    times = torch.arange(1, len(obs) + 1, device=obs.device)[:, None, None]
    latest = F.pad((times * in_sight(layout, obs)).cummax(0).values[:-1], (0, 0, 0, 0, 1, 0))
    return (times - latest) * ((latest > 0) & (times - latest <= torch.iinfo(torch.uint8).max))


def _zero_unless(kept: Tensor, actions: Tensor) -> Tensor:
    """(B, T), (B, T, N, ...)"""
    return (actions.flatten(2) * kept[..., None]).view_as(actions)


def episode_starts(state: dict[str, Any]) -> list[tuple[Tensor, Tensor]]:
    """The first observations and masks of each episode that a replay's `state_dict` holds whole."""
    whole = (episode for episode in state[APPEND_ONLY].values() if not episode["steps_before"][0])
    return [(episode["obs"][0].clone(), episode["avail_actions"][0].clone()) for episode in whole]


class Events(NamedTuple):
    """Drawn evenly, one success in thousands of steps would be lost among them."""

    share: float
    lead: int  # a drawn step is the event's own, or fewer than this many ahead of it


class SequenceReplay:
    """An episode of L steps takes L + 1 slots: the last holds only what was seen at the end."""

    def __init__(self, capacity: int, recency: float, layout: EntityLayout, device: str) -> None:
        def field(*shape: int, dtype: torch.dtype) -> Tensor:
            # Unwritten pages cost no memory, and no unwritten slot is ever read.
            return torch.empty((capacity, *shape), dtype=dtype, device=device)

        self.capacity, self.recency, self.layout, self.device = capacity, recency, layout, device
        self.slots = {
            "obs": field(layout.n_agents, layout.obs_size, dtype=torch.float32),
            "unseen_for": field(layout.n_agents, layout.obs_size, dtype=torch.uint8),
            "avail_actions": field(layout.n_agents, layout.n_actions, dtype=torch.bool),
            "actions": field(layout.n_agents, *layout.action_shape, dtype=torch.long),
            "rewards": field(dtype=torch.float32),
            "continues": field(dtype=torch.bool),
            "steps_before": field(dtype=torch.long),
            "steps_left": field(dtype=torch.long),
        }
        self.slots_written = 0
        self.slots_logged = 0  # the first so many came from `data`
        self.steps_seen = 0
        self._events: tuple[Tensor, Tensor] | None = None  # weighed again when more are written

    @classmethod
    def holding(cls, batch: EpisodeBatch, layout: EntityLayout) -> Self:
        """These episodes and no more, one after another from slot 0."""
        replay = cls(int(batch["filled"].sum()), 1, layout, str(batch["filled"].device))
        replay.add(batch)
        return replay

    def __len__(self) -> int:
        return min(self.slots_written, self.capacity)

    @property
    def slots_played(self) -> int:
        return self.slots_written - self.slots_logged

    def add_logged(self, batch: EpisodeBatch) -> None:
        """Before any that the run plays itself."""
        self.add(batch)
        self.slots_logged = self.slots_written

    def add(self, batch: EpisodeBatch) -> None:
        """Copy the episodes in. Of one that is longer than the ring, the end is kept."""
        for episode, n_slots in enumerate(batch["filled"].sum((1, 2)).tolist()):
            times = torch.arange(max(0, n_slots - self.capacity), n_slots)
            values = {
                "obs": batch["obs"][episode, times],
                "unseen_for": unseen_for(self.layout, batch["obs"][episode, :n_slots])[times],
                "avail_actions": batch["avail_actions"][episode, times],
                "actions": batch["actions"][episode, times].squeeze(-1),
                "rewards": batch["reward"][episode, times, 0],
                "continues": batch["terminated"][episode, times, 0] == 0,
                "steps_before": times,
                "steps_left": n_slots - 1 - times,
            }
            self.slots_written += len(times)
            self._write(values, self.slots_written)
            self.steps_seen += n_slots - 1

    def reward_deviation(self) -> Tensor:
        acted, rewards = self.slots["steps_left"][: len(self)] > 0, self.slots["rewards"]
        return rewards[: len(self)][acted].std(correction=0)

    def sample_observations(self, count: int, generator: torch.Generator) -> Tensor:
        """Single agents' observations, (count, O)."""
        obs = self.slots["obs"][: len(self)].flatten(0, 1)
        return obs[torch.randint(len(obs), (count,), generator=generator, device=self.device)]

    def sample(self, count: int, before: int, length: int, generator: torch.Generator) -> Segments:
        """Segments around steps drawn at random."""
        return self.around(self._sample_steps(count, generator), before, length)

    def sample_with_events(
        self, count: int, before: int, length: int, events: Events, generator: torch.Generator
    ) -> Segments:
        """The same, with up to a share of the steps drawn shortly before a rare, high reward."""
        drawn = self._sample_steps(count, generator)
        if events.share:
            weights, frequency = self._events or self._weigh_events()
            # Favouring events biases a model, so it fades as even draws come to hold them anyway.
            share = events.share * (1 - events.lead * frequency)
            favoured = torch.rand(drawn.shape, generator=generator, device=self.device) < share
            places = sample_index(weights, generator, count)[:, None]
            drawn = torch.where(favoured, self._lead_up(places, events.lead, generator), drawn)
        return self.around(drawn, before, length)

    def around(self, drawn: Tensor, before: int, length: int) -> Segments:
        """Segments of `length` steps that begin `before` steps ahead of the slots `drawn`, (B, 1).

        Whatever lies outside the drawn step's episode, or is no longer held, is zero.
        """
        still_held = drawn - (self.slots_written - len(self))
        earliest = -torch.minimum(self.slots["steps_before"][drawn % self.capacity], still_held)
        final = self.slots["steps_left"][drawn % self.capacity]
        offsets = torch.arange(-before, length + 1 - before, device=self.device)
        places = (drawn + offsets.clamp(earliest, final)) % self.capacity  # (B, T + 1)
        seen = ((earliest <= offsets) & (offsets <= final))[..., None, None]
        valid = ((earliest <= offsets) & (offsets < final))[:, :-1]

        earlier = torch.arange(-before - RECALLED_ACTIONS, -before, device=self.device)
        last_actions = self.slots["actions"][(drawn + earlier.maximum(earliest)) % self.capacity]
        ages = self.slots["unseen_for"][places[:, 0]].long()  # (B, N, O)
        ages = ages * (-before - ages >= earliest[..., None])
        sightings = (places[:, :1, None] - ages) % self.capacity
        return Segments(
            obs=self.slots["obs"][places] * seen,
            avail_actions=self.slots["avail_actions"][places] * seen,
            actions=_zero_unless(valid, self.slots["actions"][places[:, :-1]]),
            rewards=self.slots["rewards"][places[:, :-1]] * valid,
            continues=self.slots["continues"][places[:, :-1]] * valid,
            valid=valid,
            last_seen=self.slots["obs"].gather(0, sightings) * (ages > 0),
            last_actions=_zero_unless(earlier >= earliest, last_actions).movedim(1, -1),
            clock=self.slots["steps_before"][drawn[:, 0] % self.capacity] - before,
        )

    def _sample_steps(self, count: int, generator: torch.Generator) -> Tensor:
        """Slots in which an action was taken, counted from the first ever written: (count, 1)."""
        uniform = torch.rand((count, 1), generator=generator, device=self.device)
        span: int | Tensor = len(self)
        if 0 < self.slots_played < len(self):
            coins = torch.rand((count, 1), generator=generator, device=self.device)
            span = torch.where(coins < REAL_SHARE, self.slots_played, len(self))
        ages = (uniform**self.recency * (span - 1)).long()
        drawn = self.slots_written - 2 - ages  # the newest slot is always a final one
        # A final slot gives way to the first of the next episode, which no other segment covers.
        return drawn + (self.slots["steps_left"][drawn % self.capacity] == 0)

    def _weigh_events(self) -> tuple[Tensor, Tensor]:
        """Each held slot's reward above the median, and the effective share of slots with any."""
        held = torch.arange(self.slots_written - len(self), self.slots_written, device=self.device)
        acted = self.slots["steps_left"][held % self.capacity] > 0
        rewards = torch.where(acted, self.slots["rewards"][held % self.capacity], torch.nan)
        weights = ((rewards - rewards.nanmedian()).relu() + 1e-9).nan_to_num()
        self._events = (weights, weights.mean().square() / weights.square().mean())
        return self._events

    def _lead_up(self, places: Tensor, lead: int, generator: torch.Generator) -> Tensor:
        """From places among the held slots to earlier slots of their episodes: (count, 1)."""
        slots = self.slots_written - len(self) + places
        room = torch.minimum(self.slots["steps_before"][slots % self.capacity], places)
        back = torch.randint(lead, places.shape, generator=generator, device=self.device)
        return slots - torch.minimum(back, room)

    def _write(self, episode: dict[str, Tensor], end: int) -> None:
        places = torch.arange(end - len(episode["obs"]), end) % self.capacity
        for name, store in self.slots.items():
            store[places] = episode[name].to(store)
        self._events = None

    def _read(self, start: int, end: int) -> dict[str, Tensor]:
        """Views, except of the one episode that may wrap around."""
        first = start % self.capacity
        places: slice | Tensor = slice(first, first + end - start)
        if first + end - start > self.capacity:
            places = torch.arange(start, end) % self.capacity
        return {name: store[places] for name, store in self.slots.items()}

    def state_dict(self) -> dict[str, Any]:
        """Each episode goes by the slot after its last, counted from the first ever written."""
        held = torch.arange(self.slots_written - len(self), self.slots_written)
        ends = held[self.slots["steps_left"][held % self.capacity].cpu() == 0] + 1
        bounds = pairwise([self.slots_written - len(self), *ends.tolist()])
        return {
            APPEND_ONLY: {end: self._read(start, end) for start, end in bounds},
            "slots_written": self.slots_written,
            "slots_logged": self.slots_logged,
            "steps_seen": self.steps_seen,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.slots_written, self.steps_seen = state["slots_written"], state["steps_seen"]
        self.slots_logged = state.get("slots_logged", 0)  # format 2 had no logs
        for end, episode in state[APPEND_ONLY].items():
            self._write(episode, end)
