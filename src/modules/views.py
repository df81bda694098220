"""What each agent knows as a step begins, all of it from its own observations and actions."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import Tensor

from ..components.entity_layout import EntityLayout

if TYPE_CHECKING:
    from .world_models.interface import Segments, Tokenizer

RECALLED_ACTIONS = 4  # a weapon's cooldown is never observed, and lasts about as many steps


def in_sight(layout: EntityLayout, obs: Tensor) -> Tensor:
    """Whether each column's row holds anything: (..., O) -> the same. Zeros are dead or unseen."""
    sizes = obs.abs()
    totals = sizes.sum(-1, keepdim=True).expand_as(obs).clone()
    for group in layout.groups:
        columns, shape = slice(group.start, group.stop), (group.count, group.width)
        rows = sizes[..., columns].unflatten(-1, shape).sum(-1, keepdim=True)
        totals[..., columns].unflatten(-1, shape).copy_(rows)
    return totals > 0


class View(NamedTuple):
    """Observations are as the tokenizer renders them, in real episodes as in imagined ones."""

    tokens: Tensor  # (..., N, K)
    obs: Tensor  # (..., N, O)
    last_seen: Tensor  # (..., N, O): each row when it was last in sight, before this step
    last_actions: Tensor  # (..., N, RECALLED_ACTIONS), oldest first
    clock: Tensor  # (..., N): steps since the episode began

    @classmethod
    def blank(cls, tokenizer: "Tokenizer", like: Tensor, clock: int) -> "View":
        """A step before an episode's start. `like` has the shape of its observations."""
        zeros, counts = torch.zeros_like(like), torch.zeros_like(like[..., :1], dtype=torch.long)
        actions = counts.expand(*like.shape[:-1], RECALLED_ACTIONS)
        return cls(tokenizer.encode(zeros), zeros, zeros, actions, counts[..., 0] + clock)

    @classmethod
    def along(cls, tokenizer: "Tokenizer", segments: "Segments") -> "View":
        """Of every step of `segments`: (B, T + 1, ...)."""
        tokens = tokenizer.encode(torch.cat([segments.last_seen[:, None], segments.obs], 1))
        obs, clock = tokenizer.decode(tokens), segments.clock[:, None].expand(-1, tokens.shape[2])
        views = [cls(tokens[:, 1], obs[:, 1], obs[:, 0], segments.last_actions, clock)]
        for t, actions in enumerate(segments.actions.unbind(1), start=2):
            views.append(views[-1].then(tokenizer, actions, tokens[:, t], obs[:, t]))
        return cls.stack(views)

    @classmethod
    def stack(cls, views: Sequence["View"]) -> "View":
        return cls(*(torch.stack(series, 1) for series in zip(*views, strict=True)))

    def at(self, steps: int | slice | None) -> "View":
        return View(*(field[:, steps] for field in self))

    def then(
        self, tokenizer: "Tokenizer", actions: Tensor, tokens: Tensor, obs: Tensor | None = None
    ) -> "View":
        """The view after `actions` (..., N) have led to `tokens`, which decode to `obs`."""
        return View(
            tokens,
            tokenizer.decode(tokens) if obs is None else obs,
            torch.where(in_sight(tokenizer.pieces.layout, self.obs), self.obs, self.last_seen),
            torch.cat([self.last_actions[..., 1:], actions[..., None]], -1),
            self.clock + 1,
        )
