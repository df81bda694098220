"""A battle on the simulator, as it was and as the world model imagined it."""

from collections.abc import Iterator
from dataclasses import replace
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch

from .. import envs
from ..components.entity_layout import ALLY, EntityLayout
from ..components.episode_buffer import EpisodeBatch
from ..envs.sc2sim.encoding import SIGHT_RANGE
from ..envs.sc2sim.tables import Squad
from ..envs.smac.actions import FIRST_TARGET
from ..learners.model_based.forecasts import forecast
from ..learners.model_based.learner import ModelBasedLearner
from ..utils.randomness import make_generator
from .battle_pictures import Camera, Marker, Panel, animate

PRESENT_ABOVE = 0.02  # a decoded row of zeros may not be exactly zero


class Battle:
    """The one episode in `batch`, played again from its seed in order to see the units."""

    def __init__(self, args: SimpleNamespace, batch: EpisodeBatch) -> None:
        self.args, self.batch = args, batch
        self.actions = batch["actions"][0, : int(batch.max_t_filled()) - 1, :, 0].tolist()
        env: Any = envs.REGISTRY["sc2sim"](**args.env_args | {"seed": args.seed})
        env.reset()
        # The enemies' types take their places anew in each episode.
        enemies = [
            Squad(unit["type"], 1, unit["x"], unit["y"]) for unit in env.get_units()["enemies"]
        ]
        self.scenario = replace(env.scenario, enemy_squads=tuple(enemies))
        self.units = [_markers(env.get_units())]  # at each step
        for joint_action in self.actions:
            self.won = env.step(joint_action)[-1]["battle_won"]
            self.units.append(_markers(env.get_units()))
        self.camera = Camera(self.scenario, [unit for step in self.units for unit in step.values()])

    def animation(self) -> bytes:
        return animate(self.camera, [[panel] for panel in self._real_panels()])

    def beside_imagination(self, learner: ModelBasedLearner) -> bytes:
        pairs = zip(self._real_panels(), self._imagined_panels(learner), strict=True)
        return animate(self.camera, list(pairs))

    def _real_panels(self) -> Iterator[Panel]:
        title = f"{self.args.name} on {self.scenario.name} (simulator)"
        for t, units in enumerate(self.units):
            caption = f"Step {t}"
            if t:
                caption += f", reward {self.batch['reward'][0, t - 1, 0]:.2f}"
            if t == len(self.actions):
                caption += ". Won." if self.won else ". Lost."
            yield Panel(title, caption, list(units.values()), list(self._aims(t)))

    def _aims(self, t: int) -> Iterator[tuple[int, int]]:
        for agent, action in enumerate(self.actions[t] if t < len(self.actions) else ()):
            if action >= FIRST_TARGET:
                heals = self.scenario.allies[agent].weapon == "heal"
                yield agent, action - FIRST_TARGET + (0 if heals else self.args.n_agents)

    def _imagined_panels(self, learner: ModelBasedLearner) -> Iterator[Panel]:
        """Observations are relative, so one agent's are drawn around where it really stands."""
        horizon, layout = learner.settings.horizon, learner.mac.layout
        agent = max(range(layout.n_agents), key=lambda a: sum(a in step for step in self.units))
        starts = torch.arange(0, len(self.actions), horizon)
        generator = make_generator(self.args.seed, "watching", "cpu")
        episodes = torch.zeros_like(starts)
        imagined = forecast(learner.imagination, layout, self.batch, episodes, starts, generator)

        title, observer = f"What agent {agent} imagines. Outlines: the truth", self.units[0][agent]
        for t, units in enumerate(self.units):
            observer = units.get(agent, observer)
            obs, caption = self.batch["obs"][0, 0, agent], "The real start"
            if t:
                place = divmod(t - 1, horizon)
                obs = imagined.obs[place][agent]
                caption = (
                    f"{place[1] + 1} ahead of step {place[0] * horizon}, "
                    f"reward {imagined.rewards[place]:z.2f}, "
                    f"{1 - imagined.continuations[place]:.0%} that it ends"
                )
            seen = list(read_observation(obs.numpy(), self.args.entity_layout, observer))
            yield Panel(title, caption, seen, (), list(units.values()), (observer, SIGHT_RANGE))


def read_observation(obs: np.ndarray, layout: EntityLayout, observer: Marker) -> Iterator[Marker]:
    """The units that `observer`'s observation, (O,), describes. It is among them if it lives."""
    who = iter(layout.identities(observer.unit))
    for group in layout.groups:
        for row in obs[group.start : group.stop].reshape(group.count, group.width):
            seen, index = dict(zip(group.features, row.tolist(), strict=True)), next(who)[1]
            if seen["distance"] > PRESENT_ABOVE:
                unit = index if group.name == ALLY else layout.n_agents + index
                x, y = observer.x + SIGHT_RANGE * seen["dx"], observer.y + SIGHT_RANGE * seen["dy"]
                yield Marker(unit, x, y, seen.get("health", 0), seen.get("shield", 0))
    if np.abs(obs).max() > PRESENT_ABOVE:
        allies = layout.groups[-1]
        own = dict(zip(allies.features[4:], obs[allies.stop :].tolist(), strict=False))
        yield observer._replace(health=own.get("health", 0), shield=own.get("shield", 0))


def _markers(armies: dict[str, list[dict[str, Any]]]) -> dict[int, Marker]:
    return {
        index: Marker(
            index,
            unit["x"],
            unit["y"],
            unit["health"] / unit["health_max"],
            unit["shield"] / (unit["shield_max"] or 1),
        )
        for index, unit in enumerate(armies["allies"] + armies["enemies"])
        if unit["health"] > 0
    }
