"""What the world model expects of real episodes, given only their past and their actions."""

from itertools import product
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor

from ...components.entity_layout import EntityLayout
from ...components.episode_buffer import EpisodeBatch
from ...components.segments import Segments
from ...data.sequence_replay import SequenceReplay
from ...modules.units import Units
from .policy_update import survival


class Forecaster(Protocol):
    """Any method's world model, with what it takes to step it."""

    @property
    def context_steps(self) -> int: ...

    @property
    def horizon(self) -> int: ...

    @property
    def units(self) -> Units: ...

    def episodes(self, past: Segments, generator: torch.Generator) -> Any:
        """Their `step(actions)` gives a step with `avail_actions` and a `continuation`."""

    def in_task_units(self, step: Any) -> tuple[Tensor, Tensor]:
        """Its observations (B, N, O) and reward (B,)."""


class Forecast(NamedTuple):
    """Index 0 on the second axis is one step ahead. Units are the task's."""

    obs: Tensor  # (B, T, N, O)
    rewards: Tensor  # (B, T)
    continuations: Tensor  # (B, T)


def forecast(
    imagination: Forecaster,
    layout: EntityLayout,
    batch: EpisodeBatch,
    episodes: Tensor,
    starts: Tensor,
    generator: torch.Generator,
) -> Forecast:
    """From step `starts[i]` of episode `episodes[i]`, both (B,). It sees no later observation."""
    n_past, lengths = imagination.context_steps, batch["filled"].sum((1, 2))
    replay = SequenceReplay.holding(imagination.units.standard_batch(batch), layout)
    slots = ((lengths.cumsum(0) - lengths)[episodes] + starts)[:, None]
    imagined = imagination.episodes(replay.around(slots, n_past, n_past), generator)
    actions = replay.around(slots, 0, imagination.horizon).actions
    steps = map(imagined.step, actions.unbind(1))
    outcomes = [(*imagination.in_task_units(step), step.continuation) for step in steps]
    return Forecast(*(torch.stack(series, dim=1) for series in zip(*outcomes, strict=True)))


def open_loop_errors(
    imagination: Forecaster,
    layout: EntityLayout,
    batch: EpisodeBatch,
    count: int,
    generator: torch.Generator,
    n_turns: int = 1,
) -> dict[str, float]:
    """From steps of `batch` drawn evenly, up to `count` in each turn."""
    taken = batch["filled"][:, 1:, 0].nonzero()
    order = torch.randperm(len(taken), generator=generator, device=taken.device)
    episodes, starts = taken[order[: n_turns * count]].T
    shares = zip(episodes.split(count), starts.split(count), strict=True)
    turns = [forecast(imagination, layout, batch, *share, generator) for share in shares]
    predicted = Forecast(*map(torch.cat, zip(*turns, strict=True)))
    return compare_with_reality(predicted, batch, episodes, starts)


def compare_with_reality(
    predicted: Forecast, batch: EpisodeBatch, episodes: Tensor, starts: Tensor
) -> dict[str, float]:
    """Each error, and under `_repeat` that of expecting the last step seen to go on for ever."""
    horizon = predicted.rewards.shape[1]
    steps = starts[:, None] + torch.arange(horizon, device=starts.device)  # (B, T)

    def real(field: str, at: Tensor) -> Tensor:
        return batch[field][episodes[:, None], at.clamp(0, batch.max_seq_length - 1)]

    valid = steps < batch["filled"].sum(1)[episodes] - 1
    rewards, continues = real("reward", steps)[..., 0], 1.0 - real("terminated", steps)[..., 0]
    obs, first = real("obs", steps + 1), starts[:, None]
    last_reward = real("reward", first - 1)[..., 0] * (first > 0)
    repeated = Forecast(real("obs", first), last_reward, torch.ones_like(rewards))

    stats = {}
    distances = {"1": 1, "5": 5, "H": horizon} if horizon >= 5 else {"1": 1, "H": horizon}
    for suffix, guess in (("", predicted), ("_repeat", repeated)):
        errors = {  # each is (B, T), with the steps on which it counts
            "obs": ((guess.obs - obs).abs().mean((2, 3)), valid & (continues > 0)),
            "reward": ((guess.rewards - rewards).abs(), valid),
            "end": ((guess.continuations - continues).square(), valid),
        }
        for (name, (error, counts)), (label, k) in product(errors.items(), distances.items()):
            if counts[:, k - 1].any():
                stats[f"{name}_error_{label}{suffix}"] = error[counts[:, k - 1], k - 1].mean()
    imagined = survival(predicted.continuations) * predicted.rewards
    stats["return_over_H"] = (rewards * valid).sum(1).mean()
    stats["return_gap"] = (imagined * valid).sum(1).mean() - stats["return_over_H"]
    return {name: value.item() for name, value in stats.items()}
