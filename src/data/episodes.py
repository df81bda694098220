"""One logged episode, checked and put into the form of an episode batch's row."""

from collections.abc import Mapping

import numpy as np

from ..utils.errors import UsageError

# By field, each with L + 1 slots: obs (N, O), avail_actions (N, A), actions (N, P), reward (1,) or
# (N,), terminated (1,) and perhaps state (S,). The last slot holds what was seen at the end.
Episode = dict[str, np.ndarray]

SEEN = ("obs", "avail_actions", "state")
BY_AGENT = ("obs", "avail_actions", "actions")


def fault(field: str, episode: int, problem: str, *place: int) -> UsageError:
    """`place` is the step and the agent, as far as they are known."""
    axes = ("step", "agent") if field in BY_AGENT else ("step",)
    where = "".join(f", {axis} {index}" for axis, index in zip(axes, place, strict=False))
    return UsageError(f"{field}, episode {episode}{where}: {problem}.")


def checked_episode(given: Mapping[str, np.ndarray], is_terminal: bool, number: int) -> Episode:
    """`given` has L rows of actions and reward, and L + 1 of what was seen.

    What was seen after a true ending is never learnt from, so then L rows will do.
    """
    n_steps = len(given["actions"])
    if not n_steps:
        raise fault("actions", number, "it has no step")
    episode = {}
    for field, values in given.items():
        if field in SEEN and is_terminal and len(values) == n_steps:
            values = np.concatenate([values, values[-1:]])
        if len(values) != (needed := n_steps + (field in SEEN)):
            problem = f"it has {len(values)} rows, and {n_steps} steps need {needed}"
            raise fault(field, number, problem)
        episode[field] = _finite_rows(field, values, number)

    n_agents = episode["obs"].shape[1]
    for field in BY_AGENT:
        if (count := episode[field].shape[1]) != n_agents:
            raise fault(field, number, f"it has {count} agents, and obs has {n_agents}")
    if (count := episode["reward"].shape[1]) not in (1, n_agents):
        raise fault("reward", number, f"it has {count} numbers a step, for {n_agents} agents")
    masks = _masks(episode["avail_actions"], episode["actions"].shape[2], number)
    actions = _actions(episode["actions"], masks, number)
    terminated = np.zeros((n_steps + 1, 1), np.uint8)
    terminated[-2] = is_terminal
    return (
        episode
        | {
            "avail_actions": masks.reshape(n_steps + 1, n_agents, -1),
            "actions": np.concatenate([actions, masks[-1:].argmax(-1)]),  # the last is never played
            "reward": np.concatenate([episode["reward"], np.zeros_like(episode["reward"][:1])]),
            "terminated": terminated,
        }
    )


def count_steps(episode: Episode) -> int:
    return len(episode["obs"]) - 1


def _finite_rows(field: str, values: np.ndarray, number: int) -> np.ndarray:
    """A copy, flat after the axes of time and agents."""
    n_axes = 1 + (field in BY_AGENT)
    if values.ndim < n_axes or not values.size:
        raise fault(field, number, f"a step has the shape {values.shape[1:]}")
    with np.errstate(over="ignore"):
        rows = values.astype(np.float32).reshape(*values.shape[:n_axes], -1)
    if not (is_finite := np.isfinite(rows)).all():
        place = np.argwhere(~is_finite)[0]
        found = values.reshape(rows.shape)[tuple(place)]
        raise fault(field, number, f"column {place[-1]} holds {found}", *place)
    return rows


def _masks(rows: np.ndarray, n_parts: int, number: int) -> np.ndarray:
    """(L + 1, N, A) -> (L + 1, N, P, choices). An empty mask allows the first choice."""
    if rows.shape[2] % n_parts:
        raise fault(
            "avail_actions",
            number,
            f"{rows.shape[2]} entries do not fit actions of {n_parts} parts",
        )
    if (is_odd := (rows != 0) & (rows != 1)).any():
        place = np.argwhere(is_odd)[0]
        raise fault("avail_actions", number, f"{rows[tuple(place)]:g} is not 0 or 1", *place)
    masks = rows.reshape(*rows.shape[:2], n_parts, -1) == 1
    masks[~masks.any(-1), 0] = True
    return masks


def _actions(rows: np.ndarray, masks: np.ndarray, number: int) -> np.ndarray:
    """(L, N, P), as integers."""
    last = masks.shape[-1] - 1
    actions = rows.clip(0, last).astype(np.int64)
    if (is_odd := actions != rows).any():
        place = np.argwhere(is_odd)[0]
        problem = f"{rows[tuple(place)]:g} is not a whole number from 0 to {last}"
        raise fault("actions", number, problem, *place)
    is_allowed = np.take_along_axis(masks[:-1], actions[..., None], -1)[..., 0]
    if not is_allowed.all():
        place = np.argwhere(~is_allowed)[0]
        raise fault("actions", number, f"avail_actions forbids {actions[tuple(place)]}", *place)
    return actions
