"""Q-learning: QMIX, VDN, or with no mixer independent Q-learning."""

from copy import deepcopy
from types import SimpleNamespace
from typing import Any, Literal

import torch
from pydantic import ValidationInfo, field_validator
from torch import Tensor, nn

from ..components.episode_buffer import EpisodeBatch
from ..controllers.unrolling import unroll
from ..modules import mixers
from ..utils.logging import Logger
from ..utils.maths import masked_mean
from ..utils.randomness import seeded_initialisation
from ..utils.rl_utils import build_td_lambda_targets
from ..utils.settings import Fraction
from .model_free import ModelFreeLearner, ModelFreeSettings, Report
from .standardiser import Standardiser
from .transitions import Transitions


class QSettings(ModelFreeSettings):
    agent_output_type: Literal["q"]
    common_reward: bool
    mixer: str | None
    double_q: bool
    td_lambda: Fraction

    @field_validator("mixer")
    @classmethod
    def _mixes_one_reward(cls, mixer: str | None, info: ValidationInfo) -> str | None:
        if mixer and not info.data.get("common_reward", True):
            raise ValueError("a mixer needs common_reward=True. For individual rewards use iql")
        return mixer


class QLearner(ModelFreeLearner):
    settings_type: type[ModelFreeSettings] = QSettings
    is_off_policy = True

    def __init__(
        self, mac: Any, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        super().__init__(mac, scheme, logger, args)
        self.target_mac = deepcopy(mac)
        self.targets.append((self.target_mac, mac))
        parameters = list(mac.parameters())
        self.mixer = self.target_mixer = None
        if self.settings.mixer:
            with seeded_initialisation(args.seed, "mixer"):
                self.mixer = mixers.REGISTRY[self.settings.mixer](args).to(args.device)
            self.target_mixer = deepcopy(self.mixer)
            self.targets.append((self.target_mixer, self.mixer))
            self.files["mixer"] = self.mixer
            parameters += self.mixer.parameters()
        self.optimiser = self.files["opt"] = self.make_optimiser(parameters)
        if self.settings.standardise_returns:
            # EPyMARL counts padding here too, whose values are near -10^7. That is never wanted.
            n_columns = 1 if self.mixer else args.n_agents
            self.statistics["return_statistics"] = Standardiser(n_columns, args.device, False)

    def update(self, batch: EpisodeBatch, steps: Transitions) -> Report:
        with torch.no_grad():
            target_qs = unroll(self.target_mac, batch)
        loss, report = self.td_loss(
            batch, steps, unroll(self.mac, batch), target_qs, batch["state"]
        )
        grad_norm = self.optimiser.step(loss)
        return lambda: report() | {"grad_norm": grad_norm}

    def td_loss(
        self, batch: EpisodeBatch, steps: Transitions, qs: Tensor, target_qs: Tensor, states: Tensor
    ) -> tuple[Tensor, Report]:
        """From Q-values (B, T + 1, N, A), and what the mixers read, (B, T + 1, S)."""
        taken = qs[:, :-1].gather(-1, steps.actions)[..., 0]
        taken = _mix(self.mixer, taken, states[:, :-1], steps.mask)
        targets = self._targets(batch, steps, qs, target_qs, states)
        errors = taken - targets
        loss = masked_mean(errors.square(), steps.mask)
        return loss, lambda: {
            "loss": loss,
            "td_error_abs": masked_mean(errors.abs(), steps.mask),
            "q_taken_mean": masked_mean(taken, steps.mask) / self.args.n_agents,
            "target_mean": masked_mean(targets, steps.mask) / self.args.n_agents,
        }

    @torch.no_grad()
    def _targets(
        self, batch: EpisodeBatch, steps: Transitions, qs: Tensor, target_qs: Tensor, states: Tensor
    ) -> Tensor:
        """(B, T, 1), or (B, T, N) with no mixer."""
        settings, standardiser = self.settings, self.statistics.get("return_statistics")
        choosing = qs if settings.double_q else target_qs
        best = choosing.masked_fill(batch["avail_actions"] == 0, -torch.inf).argmax(-1, True)
        values = target_qs.gather(-1, best)[..., 0]
        values = _mix(self.target_mixer, values, states, batch["filled"])
        if standardiser:
            values = standardiser.restore(values)
        if settings.td_lambda:
            targets = build_td_lambda_targets(
                *(steps.rewards, steps.terminated, steps.mask, values),
                *(self.args.n_agents, settings.gamma, settings.td_lambda),
            )
        else:
            targets = steps.rewards + settings.gamma * (1 - steps.terminated) * values[:, 1:]
        return standardiser.standardise(targets, steps.mask) if standardiser else targets


def _mix(mixer: nn.Module | None, agent_qs: Tensor, states: Tensor, mask: Tensor) -> Tensor:
    """The team's values where `mask` (B, T, 1) is set; with no mixer, each agent's own."""
    if mixer is None:
        return agent_qs
    places = mask[..., 0].nonzero(as_tuple=True)
    mixed = mixer(agent_qs[places][None], states[places][None])[0]
    return mixed.new_zeros(mask.shape).index_put(places, mixed)
