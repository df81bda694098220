"""Writing an episode file, one episode at a time."""

import os
from importlib import import_module
from pathlib import Path
from typing import Any, Self

import numpy as np

from ..components.episode_buffer import EpisodeBatch
from ..utils.errors import UsageError
from ..utils.files import require_writable, writing
from .episode_file import ORIGIN, Origin
from .episodes import Episode, fault

SUFFIXES = (".h5", ".hdf5")
CHUNK_SLOTS = 64  # a chunk that holds only padding is never written, and takes no space
# As pymarl's episode batch has them. The rest are float32.
DTYPES = {"actions": "i8", "avail_actions": "i4", "terminated": "u1", "filled": "i8"}


class EpisodeWriter:
    """The file is whole after each episode, since the steps in it may be dear."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = Path(path).expanduser().absolute()
        self.n_episodes, self.is_closed = 0, False
        self._file: Any = None
        if self.path.suffix.lower() not in SUFFIXES:
            raise UsageError(f"Cannot write {self.path}: an episode file's name ends in .h5.")
        if os.path.lexists(self.path):
            raise UsageError(
                f"{self.path} exists, and logs are never overwritten. Delete it, or choose another "
                "name: `data` reads a folder of files as one."
            )
        try:
            require_writable(self.path.parent)
        except ValueError as error:
            raise UsageError(f"Cannot write {self.path}: {error}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def add(self, episode: Episode, origin: Origin, n_slots: int = 0) -> None:
        """`episode` has been checked. Every episode is padded to `n_slots`, or to the longest."""
        length, number = len(episode["obs"]), self.n_episodes
        fields = episode | {"filled": np.ones((length, 1))}
        with writing(self.path):
            if self._file is None:
                self._create(fields, origin)
            for name, values in fields.items():
                if (then := self._file[name].shape[2:]) != (now := values.shape[1:]):
                    raise fault(name, number, f"a step has the shape {now}, and earlier {then}")
            for name, values in fields.items():
                field = self._file[name]
                field.resize((number + 1, max(field.shape[1], n_slots, length), *values.shape[1:]))
                field[number, :length] = values.astype(field.dtype)
            self.n_episodes += 1
            self._file.flush()

    def add_batch(self, batch: EpisodeBatch, origin: Origin) -> None:
        """With all its fields and padding, as pymarl's forks need in order to read the file."""
        for row, length in enumerate(batch["filled"].sum((1, 2)).tolist()):
            episode = {name: values[row, :length].numpy() for name, values in batch.fields()}
            self.add(episode, origin, batch.max_seq_length)

    def close(self) -> None:
        """An episode that was interrupted on its way in is left out."""
        self.is_closed = True
        if self._file:
            with writing(self.path), self._file:
                for field in self._file.values():
                    field.resize(self.n_episodes, axis=0)

    def _create(self, fields: Episode, origin: Origin) -> None:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self._file = import_module("h5py").File(self.path, "x")
        self._file.attrs[ORIGIN] = origin.to_json()
        for name, values in fields.items():
            step = values.shape[1:]
            self._file.create_dataset(
                name,
                (0, 0, *step),
                DTYPES.get(name, "f4"),
                maxshape=(None, None, *step),
                chunks=(1, CHUNK_SLOTS, *step),
                compression="gzip",
            )
