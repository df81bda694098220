"""Episode files as pymarl's forks write them, made without the package."""

from pathlib import Path

import h5py
import numpy as np

REAL_3M = Path(__file__).parents[2] / "shared" / "smac" / "real_3m_medium.h5"


def door_fields(lengths=(3, 2, 3, 3, 1, 3), n_slots=4, seed=0):
    """They fit the door task. Column 0 of an observation is the episode's number."""
    random, count = np.random.default_rng(seed), len(lengths)
    filled = (np.arange(n_slots) <= np.array(lengths)[:, None])[..., None]
    played = np.roll(filled, -1, 1) & (np.arange(n_slots) < n_slots - 1)[:, None]
    obs = random.random((count, n_slots, 2, 4), np.float32)
    obs[..., 0] = np.arange(count)[:, None, None]
    return {
        "obs": obs * filled[..., None],
        "state": random.random((count, n_slots, 8), np.float32) * filled,
        "actions": random.integers(3, size=(count, n_slots, 2, 1)) * filled[..., None],
        "avail_actions": np.int32([1, 1, 1, 0]) * np.repeat(filled[..., None], 2, 2),
        "reward": random.random((count, n_slots, 1), np.float32) * played,
        "terminated": np.uint8(np.arange(n_slots) == np.array(lengths)[:, None] - 1)[..., None],
        "filled": filled.astype(np.int64),
    }


def store(path, fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    with h5py.File(path, "w") as file:
        for name, values in fields.items():
            file.create_dataset(name, data=values, compression="gzip")
    return path
