"""Behaviour cloning: what MACT's policy is held to when it has only logs, and a baseline."""

from types import SimpleNamespace
from typing import Any, Literal

import torch
from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from torch import Tensor

from ...components.episode_buffer import EpisodeBatch
from ...components.segments import Segments
from ...controllers.mact_controller import MACTController
from ...data.sequence_replay import SequenceReplay
from ...modules.agents.mact_actor import MACTActor
from ...modules.nn.muon import Muon
from ...utils.logging import Logger
from ...utils.maths import masked_mean
from ...utils.state import Stateful
from ..model_based.rounds import Phase, run_round
from ..persistent import PersistentLearner
from .parts import TokenizerFit, every_step, read_last_step, steps_recalled
from .settings import TokenizerTrainingSettings

BATCH_SIZE = 256  # steps
DECAY = 0.1  # of the weights, or many passes over a short log would learn it by heart
STEPS_AN_UPDATE = 4  # so that the clone keeps ahead of the policy that follows it


class Cloning:
    def __init__(self, actor: MACTActor, mac: MACTController, settings: Any) -> None:
        self.actor, self.mac = actor, mac
        self.optimiser = Muon(
            actor, settings.actor_lr, settings.policy_muon_lr, settings.policy_grad_clip, DECAY
        )

    def update(self, replay: SequenceReplay, generator: torch.Generator) -> dict[str, Tensor]:
        n_past = steps_recalled(self.mac)
        for _ in range(STEPS_AN_UPDATE):
            loss = self.loss(replay.sample(BATCH_SIZE, n_past, n_past + 1, generator))
            self.optimiser.step(loss)
        return {"cloning_loss": loss.detach()}

    def loss(self, segments: Segments) -> Tensor:
        """Of the last action in each."""
        inputs, avail_actions, actions = read_last_step(self.mac, segments)
        policy = self.actor(inputs, avail_actions)
        return -masked_mean(policy.log_prob(actions), policy.has_choice & segments.valid[:, -1:])


class CloningSettings(TokenizerTrainingSettings):
    data: str
    t_max: Literal[0]
    actor_input: Literal["obs"]
    replay_capacity: int = Field(ge=2)
    policy_updates: PositiveInt
    actor_lr: PositiveFloat
    policy_muon_lr: PositiveFloat | None
    policy_grad_clip: PositiveFloat

    @field_validator("data", mode="before")
    @classmethod
    def _is_given(cls, path: object) -> object:
        if path is None:
            raise ValueError("behaviour cloning learns from nothing else. Add data=FILE.h5")
        return path


class CloningLearner(PersistentLearner):
    """It learns from `data` alone."""

    settings_type = CloningSettings
    takes_action_parts = True
    random_streams = ("replay", "codebook")

    def __init__(
        self, mac: MACTController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        self.tokenizer_fit = TokenizerFit(mac.tokenizer, self.settings, self.generators)
        self.replay = SequenceReplay(self.settings.replay_capacity, 1, mac.layout, args.device)
        self.cloning, self.units = Cloning(mac.agent, mac, self.settings), args.units

    def store_logged(self, batch: EpisodeBatch) -> None:
        self.replay.add_logged(batch)

    def train_offline(self, t_env: int) -> dict[str, float]:
        policy = Phase("policy", self._update_policy, self.settings.policy_updates)
        return run_round([self.tokenizer_fit.phase(self.replay), policy], t_env)

    def held_out_errors(self, batch: EpisodeBatch) -> dict[str, float]:
        """The loss on all steps of episodes that it has not learnt from."""
        segments = every_step(self.mac, self.units.standard_batch(batch))
        with torch.no_grad():
            return {"cloning_loss": self.cloning.loss(segments).item()}

    def _update_policy(self) -> dict[str, Tensor]:
        stats = self.cloning.update(self.replay, self.generators["replay"])
        self.mac.update_test_agent()
        return stats

    def _models(self) -> dict[str, Stateful]:
        return {"tokenizer_opt": self.tokenizer_fit.optimiser, "agent_opt": self.cloning.optimiser}

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        return super()._parts() | {"sequence_replay": self.replay}
