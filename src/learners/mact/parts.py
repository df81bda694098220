"""What MACT's learner shares with the baselines that train its actor without a world model."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...components.segments import Segments
from ...controllers.mact_controller import MACTController
from ...data.sequence_replay import SequenceReplay
from ...modules import critics
from ...modules.entity_encoder import PolicyInputs
from ...modules.nn.optimiser import Optimiser
from ...modules.world_models.interface import Tokenizer
from ..model_based.rounds import Phase
from .settings import TokenizerTrainingSettings


class TokenizerFit:
    def __init__(
        self,
        tokenizer: Tokenizer,
        settings: TokenizerTrainingSettings,
        generators: dict[str, torch.Generator],
    ) -> None:
        self.tokenizer, self.settings, self.generators = tokenizer, settings, generators
        self.optimiser = Optimiser.adam(
            tokenizer.parameters(), settings.tokenizer_lr, settings.tokenizer_grad_clip
        )

    def phase(self, replay: SequenceReplay) -> Phase:
        return Phase("tokenizer", partial(self.update, replay), self.settings.tokenizer_updates)

    def update(self, replay: SequenceReplay) -> dict[str, Tensor]:
        return self.fit(self.sample(replay))

    def sample(self, replay: SequenceReplay) -> Tensor:
        count = self.settings.tokenizer_batch_size
        return replay.sample_observations(count, self.generators["replay"])

    def fit(self, obs: Tensor) -> dict[str, Tensor]:
        losses = self.tokenizer.losses(obs, self.generators["codebook"])
        self.optimiser.step(losses.total)
        return losses.stats


def build_critic(mac: MACTController, name: str, args: SimpleNamespace) -> Any:
    with_layout = SimpleNamespace(**vars(args) | {"entity_layout": mac.layout})
    return critics.REGISTRY[name](mac.agent.input_scheme, with_layout).to(args.device)


def steps_recalled(mac: MACTController) -> int:
    """How many steps before the present one the actor's inputs are made from."""
    context = mac.world_model.context_steps if mac.world_model else 0
    return max(context, mac.settings.stacked_observations - 1)


def every_step(mac: MACTController, batch: EpisodeBatch) -> Segments:
    """One that ends with each filled slot's action. An episode's last slot has no valid one."""
    replay, n_past = SequenceReplay.holding(batch, mac.layout), steps_recalled(mac)
    slots = torch.arange(len(replay), device=batch.device)[:, None]
    return replay.around(slots, n_past, n_past + 1)


@torch.no_grad()
def read_last_step(mac: MACTController, segments: Segments) -> tuple[PolicyInputs, Tensor, Tensor]:
    """What the actor read before each segment's last action, its mask, and that action."""
    history = mac.views_of(segments)
    views = [history.at(t) for t in range(segments.actions.shape[1])]
    latents = mac.world_model.start_from(views)[1] if mac.world_model else None
    return mac.agent.read(views, latents), segments.avail_actions[:, -2], segments.actions[:, -1]
