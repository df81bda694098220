"""Level-Based Foraging, built straight from its key."""

import math
from typing import Any

from gymnasium.spaces import Box, Tuple
from gymnasium.wrappers import TimeLimit
from lbforaging.foraging import ForagingEnv as Foraging

from ..packages import constructor_args
from .args import GymmaArgs
from .env import GymmaEnv
from .foraging_keys import foraging_settings


class ForagingEnv(GymmaEnv):
    """No player spawns where another ended the last episode, so positions are random state too."""

    cheap_to_step = True

    def __init__(self, args: GymmaArgs, common_reward: bool, reward_scalarisation: str) -> None:
        settings = foraging_settings(args.key) | constructor_args(Foraging, args)
        # lbforaging would report its step limit as termination, so a TimeLimit takes it over.
        step_limit = min(settings["max_episode_steps"], args.max_episode_steps or args.time_limit)
        game = Foraging(**settings | {"max_episode_steps": math.inf})
        game.observation_space = Tuple(_TrustedBox(s.low, s.high) for s in game.observation_space)
        self._players = game.players
        super().__init__(TimeLimit(game, step_limit), args, common_reward, reward_scalarisation)

    def seed(self, seed: int | None = None) -> int | None:
        if seed is not None:
            for player in self._players:
                player.position = None
        return super().seed(seed)

    def state_dict(self) -> dict[str, Any]:
        positions = [p.position and tuple(map(int, p.position)) for p in self._players]
        return super().state_dict() | {"positions": positions}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        super().load_state_dict(state)
        for player, position in zip(self._players, state["positions"], strict=True):
            player.position = position


class _TrustedBox(Box):
    """lbforaging checks each observation against its space, which takes a fifth of a step."""

    def contains(self, x: Any) -> bool:
        return True
