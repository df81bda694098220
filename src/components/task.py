"""A task's description: all that it takes to build a team for it, with no environment."""

from dataclasses import asdict
from typing import Any, NamedTuple, Self

import numpy as np
import torch

from ..utils.errors import UsageError
from .entity_layout import EntityGroup, EntityLayout
from .episode_buffer import EpisodeBatch, Preprocess, Scheme
from .transforms import OneHot

SIZES = ("n_agents", "n_actions", "obs_shape", "state_shape", "episode_limit")
SINGLE_CHOICE = {"action_parts": 1, "continuous_actions": False}  # unless `get_env_info` says more


def build_scheme(env_info: dict[str, Any], common_reward: bool) -> Scheme:
    return {
        "state": {"vshape": env_info["state_shape"]},
        "obs": {"vshape": env_info["obs_shape"], "group": "agents"},
        "actions": {
            "vshape": (env_info.get("action_parts", 1),),
            "group": "agents",
            "dtype": torch.long,
        },
        "avail_actions": {
            "vshape": (env_info["n_actions"],),
            "group": "agents",
            "dtype": torch.int,
        },
        "reward": {"vshape": (1 if common_reward else env_info["n_agents"],)},
        "terminated": {"vshape": (1,), "dtype": torch.uint8},
    }


class Task(NamedTuple):
    info: dict[str, Any]  # the environment's `get_env_info()`
    layout: EntityLayout | None
    spaces: dict[str, Any] | None  # of a PettingZoo task, as JSON

    @property
    def groups(self) -> dict[str, int]:
        return {"agents": self.info["n_agents"]}

    @property
    def preprocess(self) -> Preprocess:
        return {"actions": ("actions_onehot", [OneHot(self.info["n_actions"])])}

    @property
    def action_form(self) -> dict[str, Any]:
        return {key: self.info.get(key, usual) for key, usual in SINGLE_CHOICE.items()}

    @property
    def args(self) -> dict[str, Any]:
        """What components expect to find in `args`, besides the config."""
        sizes = {key: self.info[key] for key in ("n_agents", "n_actions", "state_shape")}
        return sizes | self.action_form | {"entity_layout": self.layout}

    def require_same_sizes(self, env_info: dict[str, Any]) -> None:
        for key in SIZES[:-1]:
            if np.prod(env_info[key]) != np.prod(self.info[key]):
                raise UsageError(
                    f"The task is not the one that the run was trained on: its {key} was "
                    f"{self.info[key]} and is now {env_info[key]}."
                )

    def empty_batch(self, common_reward: bool, n_slots: int) -> EpisodeBatch:
        """Of one episode."""
        scheme = build_scheme(self.info, common_reward)
        return EpisodeBatch(scheme, self.groups, 1, n_slots, preprocess=self.preprocess)

    def to_json(self) -> dict[str, Any]:
        sizes = {key: np.asarray(self.info[key]).tolist() for key in SIZES}
        return {
            "info": sizes | self.action_form,
            "layout": self.layout and asdict(self.layout),
            "spaces": self.spaces,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        if layout := stored["layout"]:
            groups = (
                g | {name: tuple(g.get(name, ())) for name in ("features", "measured_from")}
                for g in layout["groups"]
            )
            layout = EntityLayout(
                **layout
                | {
                    "groups": tuple(EntityGroup(**group) for group in groups),
                    "action_targets": tuple(map(tuple, layout["action_targets"])),
                }
            )
        return cls(
            {key: stored["info"][key] for key in (*SIZES, *SINGLE_CHOICE)}, layout, stored["spaces"]
        )
