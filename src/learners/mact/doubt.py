"""A world model that pays less where a second one, trained apart, expects something else."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ...modules.world_models.interface import AgentView, Losses, Prediction, Segments, WorldModel

LEAST_USUAL_GAP = 0.001  # for tasks that both models know by heart


@dataclass
class Memories:
    first: Any
    second: Any
    usual_gap: Tensor | None = None  # the mean at the first step, which starts from real ones


class DoubtedModel(WorldModel):
    """It steps as `first` does, and a gap of twice the usual between the two costs `price`.

    Both draw with the same random numbers, so a gap shows ignorance, and not the task's own chance.
    The usual gap is free, or the team would learn to end its episodes early.
    """

    def __init__(self, first: WorldModel, second: WorldModel, price: Tensor) -> None:
        super().__init__()
        self.first, self.second, self.price = first, second, price
        self.context_steps, self.rollouts_at_once = first.context_steps, first.rollouts_at_once

    def losses(self, segments: Segments, generator: torch.Generator) -> Losses:
        return self.first.losses(segments, generator)

    def start(self, views: AgentView, actions: Tensor) -> tuple[Memories, Tensor | None]:
        memory, latents = self.first.start(views, actions)
        return Memories(memory, self.second.start(views, actions)[0]), latents

    def step(
        self, memory: Memories, view: AgentView, actions: Tensor, generator: torch.Generator
    ) -> Prediction:
        same_numbers = torch.Generator(generator.device).set_state(generator.get_state())
        step = self.first.step(memory.first, view, actions, generator)
        other = self.second.step(memory.second, view, actions, same_numbers)
        gaps = (step.view.obs - other.view.obs).abs().mean((1, 2))
        if memory.usual_gap is None:
            memory.usual_gap = gaps.mean()
        excess = (gaps - memory.usual_gap) / memory.usual_gap.clamp(min=LEAST_USUAL_GAP)
        return step._replace(reward=step.reward - self.price * excess * step.continuation)
