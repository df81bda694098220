"""Lets a controller that learnt in standard units act on a task's own."""

from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
from torch import Tensor

from .. import envs
from ..components.entity_layout import EntityLayout
from ..components.episode_buffer import EpisodeBatch
from ..components.task import Task
from ..modules.units import Units


def build_units(task: Task, args: SimpleNamespace) -> Units:
    if not args.calibrate_units or envs.scales_its_rewards(args.env, args.env_args):
        return Units().to(args.device)
    obs_size, state_size = task.info["obs_shape"], task.info["state_shape"]
    if envs.scales_its_features(args.env) or np.ndim(obs_size) or np.ndim(state_size):
        return Units(rewards=True).to(args.device)
    # A flat network needs no entities, and does better with each column in units of its own.
    reads_entities = getattr(args, "use_entity_layout", args.agent != "rnn")
    layout = task.layout if reads_entities else None
    layout = layout or EntityLayout.flat(obs_size, args.n_agents, args.n_actions)
    layout = replace(layout, action_parts=args.action_parts)
    if not getattr(args, "relative_positions", False):
        layout = layout.as_observed()
    return Units(layout, state_size, rewards=True).to(args.device)


def acting_in_task_units(mac: Any, units: Units) -> Any:
    return ConvertingController(mac, units) if units.is_active else mac


class ConvertingController:
    """Stands in for `mac` wherever it acts. Its learner has the controller itself."""

    def __init__(self, mac: Any, units: Units) -> None:
        self.mac, self.units = mac, units
        self._standard: EpisodeBatch | None = None  # the episodes so far

    def __getattr__(self, name: str) -> Any:
        return getattr(vars(self).get("mac"), name)

    def init_hidden(self, batch_size: int) -> None:
        self._standard = None
        self.mac.init_hidden(batch_size)

    def forward(self, ep_batch: EpisodeBatch, t: int, *rest: Any, **options: Any) -> Tensor:
        return self.mac.forward(self._converted(ep_batch, t), t, *rest, **options)

    def select_actions(
        self, ep_batch: EpisodeBatch, t_ep: int, *rest: Any, **options: Any
    ) -> Tensor:
        return self.mac.select_actions(self._converted(ep_batch, t_ep), t_ep, *rest, **options)

    def _converted(self, batch: EpisodeBatch, t: int) -> EpisodeBatch:
        """Only the newest slot is converted at each step."""
        units, standard = self.units, self._standard
        if standard is None or standard.max_seq_length != batch.max_seq_length:
            standard = self._standard = units.standard_batch(batch)
        if units.state:
            standard["obs"][:, t] = units.standard_obs(
                batch["obs"][:, t], batch["avail_actions"][:, t]
            )
            standard["state"][:, t] = units.state(batch["state"][:, t])
        standard["reward"][:, :t] = units.standard_rewards(batch["reward"][:, :t])
        return standard
