"""The training of one world model."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

import torch
from torch import Tensor

from ...components.segments import Segments
from ...modules.nn.layers import follow
from ...modules.nn.muon import Muon
from ...modules.world_models.interface import WorldModel
from ...utils.state import Stateful
from .settings import MACTSettings


class ModelFit:
    """Gradients go to a twin, and the model that imagines is its moving average."""

    def __init__(
        self,
        model: WorldModel,
        build_twin: Callable[[], WorldModel],
        settings: MACTSettings,
        autocast: AbstractContextManager[Any],
    ) -> None:
        self.model = self.fitted = model
        self.decay, self.autocast = settings.world_model_averaging, autocast
        if self.decay:
            self.fitted = build_twin()
            self.fitted.load_state_dict(model.state_dict())
        self.optimiser = Muon(
            self.fitted,
            settings.world_model_lr,
            settings.world_model_muon_lr,
            settings.world_model_grad_clip,
            settings.weight_decay,
        )

    def update(self, segments: Segments, generator: torch.Generator) -> dict[str, Tensor]:
        with self.autocast:
            losses = self.fitted.losses(segments, generator)
        self.optimiser.step(losses.total)
        if self.decay:
            follow(self.model, self.fitted, self.decay)
        return losses.stats

    def models(self) -> dict[str, Stateful]:
        twin = {"fitted_model": self.fitted} if self.decay else {}
        return {"world_model": self.model, **twin, "world_model_opt": self.optimiser}
