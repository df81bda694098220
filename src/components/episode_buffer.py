"""Batches of padded episodes, and a ring of them, with EPyMARL's interface."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from .transforms import Transform

Scheme = dict[str, dict[str, Any]]
Preprocess = dict[str, tuple[str, list[Transform]]]
EVERYTHING = slice(None)


class EpisodeBatch:
    """Named tensors of shape (B, T, [group size,] *vshape), without T if `episode_const`.

    Slot t holds what was seen before action t, that action, and the reward and flag after it.
    """

    def __init__(
        self,
        scheme: Scheme,
        groups: dict[str, int],
        batch_size: int,
        max_seq_length: int,
        data: SimpleNamespace | None = None,
        preprocess: Preprocess | None = None,
        device: str | torch.device = "cpu",
    ) -> None:
        self.scheme, self.groups, self.preprocess = dict(scheme), groups, preprocess or {}
        self.batch_size, self.max_seq_length, self.device = batch_size, max_seq_length, device
        self.data = data or self._allocate()

    def _allocate(self) -> SimpleNamespace:
        for source, (derived, transforms) in self.preprocess.items():
            field = self.scheme[source]
            vshape, dtype = field["vshape"], field.get("dtype", torch.float32)
            for transform in transforms:
                vshape, dtype = transform.infer_output_info(vshape, dtype)
            self.scheme[derived] = {**field, "vshape": vshape, "dtype": dtype}
        self.scheme["filled"] = {"vshape": (1,), "dtype": torch.long}

        data = SimpleNamespace(transition_data={}, episode_data={})
        for key, field in self.scheme.items():
            constant = field.get("episode_const", False)
            shape = [self.batch_size] if constant else [self.batch_size, self.max_seq_length]
            if field.get("group"):
                shape.append(self.groups[field["group"]])
            shape += np.atleast_1d(field["vshape"]).tolist()
            store = data.episode_data if constant else data.transition_data
            store[key] = torch.zeros(
                shape, dtype=field.get("dtype", torch.float32), device=self.device
            )
        return data

    def update(
        self,
        data: dict[str, Any],
        bs: Any = EVERYTHING,
        ts: Any = EVERYTHING,
        mark_filled: bool = True,
    ) -> None:
        """Write `data` to episodes `bs` at times `ts`. Axes of length one may be left out."""
        episodes, times = _keep_axis(bs), _time_slice(ts)
        if mark_filled and any(key in self.data.transition_data for key in data):
            self["filled"][episodes, times] = 1
        for key, value in data.items():
            index = (episodes, times) if key in self.data.transition_data else (episodes,)
            store = self[key]
            value = value if isinstance(value, Tensor) else torch.as_tensor(np.array(value))
            shape = store[index].shape
            if [n for n in value.shape if n != 1] != [n for n in shape if n != 1]:
                raise ValueError(f"{key!r} has shape {tuple(value.shape)}, not {tuple(shape)}.")
            store[index] = value = value.to(store).reshape(shape)
            if key in self.preprocess:
                derived, transforms = self.preprocess[key]
                for transform in transforms:
                    value = transform.transform(value)
                self[derived][index] = value

    def __getitem__(self, item: Any) -> Any:
        """A field by name, or a batch: by a tuple of names, `[episodes]` or `[episodes, times]`."""
        if isinstance(item, str):
            in_time = self.data.transition_data
            return in_time[item] if item in in_time else self.data.episode_data[item]
        if isinstance(item, tuple) and all(isinstance(key, str) for key in item):
            return self._select({key: self.scheme[key] for key in item}, EVERYTHING, EVERYTHING)
        episodes, times = item if isinstance(item, tuple) else (item, EVERYTHING)
        return self._select(self.scheme, _keep_axis(episodes), _time_slice(times))

    def _select(self, scheme: Scheme, episodes: Any, times: slice) -> "EpisodeBatch":
        data = SimpleNamespace(
            transition_data={
                key: self[key][episodes, times]
                for key in scheme
                if key in self.data.transition_data
            },
            episode_data={
                key: self[key][episodes] for key in scheme if key in self.data.episode_data
            },
        )
        n_episodes = len(torch.arange(self.batch_size, device=self.device)[episodes])
        n_times = len(range(self.max_seq_length)[times])
        preprocess = {key: rule for key, rule in self.preprocess.items() if rule[0] in scheme}
        return EpisodeBatch(scheme, self.groups, n_episodes, n_times, data, preprocess, self.device)

    def fields(self) -> Iterator[tuple[str, Tensor]]:
        yield from self.data.transition_data.items()
        yield from self.data.episode_data.items()

    def max_t_filled(self) -> Tensor:
        return self["filled"].sum(1).amax(0)

    def to(self, device: str | torch.device) -> None:
        for store in (self.data.transition_data, self.data.episode_data):
            store.update({key: tensor.to(device) for key, tensor in store.items()})
        self.device = device


class ReplayBuffer(EpisodeBatch):
    """The newest `buffer_size` episodes."""

    def __init__(
        self,
        scheme: Scheme,
        groups: dict[str, int],
        buffer_size: int,
        max_seq_length: int,
        preprocess: Preprocess | None = None,
        device: str | torch.device = "cpu",
        seed: int | None = None,
    ) -> None:
        super().__init__(scheme, groups, buffer_size, max_seq_length, None, preprocess, device)
        self.buffer_size, self.buffer_index, self.episodes_in_buffer = buffer_size, 0, 0
        self.random = np.random.default_rng(seed)

    def insert_episode_batch(self, ep_batch: EpisodeBatch) -> None:
        for episode in range(ep_batch.batch_size):
            for key, tensor in ep_batch.fields():
                slot = self[key][self.buffer_index]
                slot.zero_()[: len(tensor[episode])] = tensor[episode]
            self.buffer_index = (self.buffer_index + 1) % self.buffer_size
        self.episodes_in_buffer = min(
            self.episodes_in_buffer + ep_batch.batch_size, self.buffer_size
        )

    def can_sample(self, batch_size: int) -> bool:
        return self.episodes_in_buffer >= batch_size

    def sample(self, batch_size: int) -> EpisodeBatch:
        """Uniform and without repeats. Asking for every episode gives a view, in stored order."""
        if batch_size == self.episodes_in_buffer:
            return self[:batch_size]
        return self[self.random.choice(self.episodes_in_buffer, batch_size, replace=False)]

    def state_dict(self) -> dict[str, Any]:
        return {
            "episodes": {
                key: held[: self.episodes_in_buffer].clone() for key, held in self.fields()
            },
            "counters": (self.buffer_index, self.episodes_in_buffer),
            "random": self.random.bit_generator.state,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.buffer_index, self.episodes_in_buffer = state["counters"]
        self.random.bit_generator.state = state["random"]
        for key, held in self.fields():
            held[: self.episodes_in_buffer] = state["episodes"][key]


def _keep_axis(index: Any) -> Any:
    return slice(index, index + 1 or None) if isinstance(index, int | np.integer) else index


def _time_slice(index: Any) -> slice:
    times = _keep_axis(index)
    if not isinstance(times, slice):
        raise IndexError("Time must be indexed by an int or a slice.")
    return times
