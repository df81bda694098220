"""The simulator behind EPyMARL's environment interface."""

from typing import Any

import numpy as np

from ...utils.errors import UsageError
from ..battle_record import BattleRecord
from ..multiagentenv import MultiAgentEnv, StepResult
from ..smac_actions import NO_OP, joint_action, require_available
from ..smac_args import SmacArgs
from .battle import play_step
from .encoding import NO_ACTION, Encoder
from .heuristic import heuristic_actions
from .reward import Outcome, Referee, take_tally
from .spawning import spawn
from .staging import Armies, describe, stage
from .tables import scenario
from .terrain import ground_routes, passable_cells
from .units import NOBODY


class SimulatorEnv(MultiAgentEnv):
    """A SMAC map with the game's observations, state, actions and reward."""

    def __init__(self, args: SmacArgs) -> None:
        self._args = args
        self._scenario = scenario(args.map_name)
        self._passable = passable_cells(self._scenario.terrain)
        self._routes = ground_routes(self._scenario.terrain)
        self._encoder = Encoder(self._scenario, args)
        self._referee = Referee(self._scenario, args)
        self._record = BattleRecord()
        self._seed = args.seed
        self._rng = np.random.default_rng(args.seed)
        self._in_episode = False
        self.n_agents = len(self._scenario.allies)
        self.n_enemies = len(self._scenario.enemies)
        self.episode_limit = self._scenario.episode_limit

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[list[np.ndarray], dict[str, Any]]:
        self.seed(seed)
        units = spawn(self._scenario, self._rng)
        # The enemy has marched for one loop when the game first shows it.
        self._play(units, np.full(self.n_agents, NO_OP), n_loops=1)
        self._opening = units.copy()
        self._start(units, steps=0, last_actions=np.full(self.n_agents, NO_ACTION))
        return self.get_obs(), {}

    def step(self, actions: Any) -> StepResult:
        self._require_episode()
        chosen = self._choose(joint_action(actions, self.n_agents))
        self._play(self._units, chosen, self._args.step_mul)
        return self._conclude_step(chosen)

    def place_units(self, units: Armies, steps: int = 0, last_actions: Any = None) -> None:
        """Stage a battle, after `reset()`. `units` has the form of `get_units()`.

        A key that is left out keeps its value from the start of the episode. Targets and shots in
        flight are forgotten, and the enemy has its opening order again.
        """
        if not hasattr(self, "_opening"):
            raise RuntimeError("Call reset() before place_units().")
        if not 0 <= steps <= self.episode_limit:
            raise ValueError(f"steps must be from 0 to {self.episode_limit}, got {steps}.")
        previous = [NO_ACTION] * self.n_agents
        if last_actions is not None:
            previous = joint_action(last_actions, self.n_agents)
            require_available(previous, [[1] * self.get_total_actions()] * self.n_agents)
        self._start(stage(self._opening, units, self._scenario), steps, np.array(previous))

    def get_units(self) -> Armies:
        """Each unit's type, x, y, health, shield, energy, cooldown, health_max and shield_max."""
        return describe(self._units, self._scenario)

    def get_obs(self) -> list[np.ndarray]:
        return list(self._view.obs)

    def get_obs_size(self) -> int:
        return self._encoder.obs_size

    def get_state(self) -> np.ndarray:
        return self._view.state

    def get_state_size(self) -> int:
        return self._encoder.state_size

    def get_avail_actions(self) -> list[list[int]]:
        return [mask.copy() for mask in self._view.avail_actions]

    def get_total_actions(self) -> int:
        return self._encoder.n_actions

    def get_stats(self) -> dict[str, float]:
        return self._record.stats()

    def seed(self, seed: int | None = None) -> int | None:
        if seed is not None:
            self._seed, self._rng = seed, np.random.default_rng(seed)
        return self._seed

    def state_dict(self) -> dict[str, Any]:
        return {"rng": self._rng.bit_generator.state, "record": vars(self._record).copy()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self._rng.bit_generator.state = state["rng"]
        self._record = BattleRecord(**state["record"])

    def render(self) -> None:
        raise UsageError("The simulator has no window to render in: set render=False.")

    def save_replay(self) -> None:
        raise UsageError("Only the real game saves replays: set save_replay=False.")

    def _start(self, units: np.ndarray, steps: int, last_actions: np.ndarray) -> None:
        self._units = units
        self._steps = steps
        self._tally = take_tally(units)
        self._heuristic_targets = np.full(self.n_agents, NOBODY)
        self._view = self._encoder.encode(units, last_actions, steps / self.episode_limit)
        self._in_episode = True

    def _require_episode(self) -> None:
        if not self._in_episode:
            raise RuntimeError("No episode is running: call reset() before step().")

    def _choose(self, actions: list[int]) -> np.ndarray:
        """The actions to play: those given, unless `heuristic_ai` replaces them."""
        chosen = np.array(actions)
        if self._args.heuristic_ai:
            masks = np.array(self._view.avail_actions)
            heuristic_actions(
                self._units, self._heuristic_targets, masks, self._args.heuristic_rest, chosen
            )
        else:
            require_available(actions, self._view.avail_actions)
        return chosen

    def _play(self, units: np.ndarray, actions: np.ndarray, n_loops: int) -> None:
        luck = self._rng.random((n_loops, len(units)))
        play_step(units, actions, float(self._args.move_amount), luck, self._passable, self._routes)

    def _conclude_step(self, actions: np.ndarray) -> StepResult:
        self._steps += 1
        self._view = self._encoder.encode(self._units, actions, self._steps / self.episode_limit)
        before, self._tally = self._tally, take_tally(self._units)
        outcome = self._referee.outcome(self._tally)
        reward = self._referee.reward(before, self._tally, outcome)
        timed_out = outcome is None and self._steps >= self.episode_limit
        terminated = timed_out or outcome is not None
        info = {
            "battle_won": outcome is Outcome.WIN,
            "dead_allies": self._tally.allies.dead,
            "dead_enemies": self._tally.enemies.dead,
        }
        if timed_out and self._args.continuing_episode:
            info["episode_limit"] = True
        if terminated:
            self._in_episode = False
            self._record.add(won=outcome is Outcome.WIN, timed_out=timed_out)
        return self.get_obs(), reward, terminated, False, info
