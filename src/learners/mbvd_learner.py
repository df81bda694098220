"""MBVD: QMIX whose mixer also reads a summary of a short imagined future."""

from types import SimpleNamespace
from typing import Any, Literal

import torch
import torch.nn.functional as F

from ..components.episode_buffer import EpisodeBatch
from ..controllers.mbvd_controller import MBVDController
from ..modules.imagined_future import ImaginedFuture, ImaginedFutureSettings
from ..utils.logging import Logger
from ..utils.randomness import make_generator, seeded_initialisation
from ..utils.state import Stateful
from .model_free import Report
from .q_learner import QLearner, QSettings
from .transitions import Transitions


class MBVDSettings(QSettings, ImaginedFutureSettings):
    mac: Literal["mbvd_mac"]
    mixer: str


class MBVDLearner(QLearner):
    settings_type = MBVDSettings

    def __init__(
        self, mac: MBVDController, scheme: dict[str, Any], logger: Logger, args: SimpleNamespace
    ) -> None:
        with_summary = SimpleNamespace(**vars(args) | {"state_shape": 2 * args.state_shape})
        super().__init__(mac, scheme, logger, with_summary)
        with seeded_initialisation(args.seed, "world model"):
            model = ImaginedFuture(args.n_agents, args.n_actions, args.state_shape, self.settings)
        self.model = self.files["world_model"] = model.to(args.device)
        (group,) = self.optimiser.rule.param_groups
        self.optimiser = self.files["opt"] = self.make_optimiser(
            [*group["params"], *model.parameters()]
        )
        self.generator = make_generator(args.seed, "latents", args.device)

    def update(self, batch: EpisodeBatch, steps: Transitions) -> Report:
        q_head = self.mac.agent.fc2
        qs = q_head(self.mac.memories(batch))
        with torch.no_grad():
            memories = self.target_mac.memories(batch)
            target_qs = self.target_mac.agent.fc2(memories)

        slots = batch["filled"][..., 0].nonzero(as_tuple=True)
        memories, masks = memories[slots], batch["avail_actions"][slots].bool()
        last_actions = F.pad(batch["actions_onehot"][:, :-1], (0, 0, 0, 0, 1, 0))[slots]
        posterior = self.model.posterior(memories)
        losses = self.model.losses(posterior, memories, masks, last_actions, self.generator)
        future = self.model.imagine(posterior.mean, qs.detach()[slots], masks, q_head)
        summaries = torch.zeros_like(batch["state"]).index_put(slots, self.model.summarise(future))

        states = torch.cat([batch["state"], summaries], -1)
        td_loss, report = self.td_loss(batch, steps, qs, target_qs, states)
        grad_norm = self.optimiser.step(td_loss + sum(losses.values()))
        return lambda: report() | losses | {"grad_norm": grad_norm}

    def _parts(self) -> dict[str, Stateful | torch.Generator]:
        return super()._parts() | {"latents": self.generator}
