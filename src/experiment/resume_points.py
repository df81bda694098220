"""The saved states from which a run can go on exactly.

`STEP.pt` holds everything but the replays' episodes. Those lie in `replay/`, in blocks that are
written once and shared between points, so a save costs only what is new. A run's offline rounds
count towards STEP, so that it always rises.
"""

from contextlib import suppress
from io import BytesIO
from itertools import accumulate, groupby
from pathlib import Path
from typing import Any
from uuid import uuid4
from zipfile import BadZipFile, ZipFile

import torch
from torch import Tensor

from ..utils.errors import RunError, UsageError
from ..utils.files import write_whole
from ..utils.state import APPEND_ONLY, read_state, serialise
from .compatibility import OtherFormatError, differences, stamp, stamped_config

# They leave the experiment what it was.
BUDGETS = ("t_max", "offline_rounds")
CHANGEABLE_ON_RESUME = (*BUDGETS, "checkpoint_seconds", "worker_timeout_seconds", "threads")
BLOCK_BYTES = 64_000_000

Episodes = dict[int, dict[str, Tensor]]
Blocks = dict[str, int]  # each file's name, and the number of its last episode


class ResumePoints:
    def __init__(self, run_folder: Path, config: dict[str, Any]) -> None:
        self.folder, self.config = run_folder / "resume", config
        self.step: int | None = None  # of the latest point that was saved or loaded
        self._blocks: dict[str, Blocks] = {}  # that point's, by each replay's place in the state

    def save(self, state: dict[str, Any], step: int) -> None:
        """Add a point, and only then remove all but it and the one before."""
        blocks: dict[str, Blocks] = {}
        content = serialise({**stamp(self.config), "state": self._set_aside(state, "", blocks)})
        if foreign := torch.serialization.get_unsafe_globals_in_checkpoint(BytesIO(content)):
            raise RunError(f"A state_dict may hold tensors and plain values, but not {foreign[0]}.")
        write_whole(self.folder / f"{step}.pt", content)

        kept = {f"{step}.pt", f"{self.step}.pt"}.union(*blocks.values(), *self._blocks.values())
        for path in [*self.folder.glob("*.pt*"), *self.folder.glob("replay/*.pt*")]:
            if path.name not in kept:
                path.unlink()
        self.step, self._blocks = step, blocks

    def steps(self) -> list[int]:
        return [int(path.stem) for path in self.folder.glob("*.pt") if path.stem.isdecimal()]

    def load(self, with_episodes: bool = True) -> tuple[dict[str, Any] | None, list[str]]:
        """The newest whole point's state, if there are any, and notices about damaged ones."""
        damage = []
        for step in sorted(self.steps(), reverse=True):
            path = self.folder / f"{step}.pt"
            try:
                saved = _read_verified(path)
                config = stamped_config(saved, path)
                blocks: dict[str, Blocks] = {}
                state = saved.get("state")
                state = self._take_back(state, "", blocks) if with_episodes else state
            except OtherFormatError:
                raise
            except UsageError as error:
                damage.append(str(error))
                continue
            if changes := differences(config, self.config, CHANGEABLE_ON_RESUME):
                raise UsageError(f"{path} was saved with another config: {changes}.")
            self.step, self._blocks = step, blocks
            return state, [f"{reason} The checkpoint before it was used." for reason in damage]
        if damage:
            raise UsageError("\n".join(["No checkpoint of this run is whole.", *damage]))
        return None, []

    def _set_aside(self, state: Any, place: str, blocks: dict[str, Blocks]) -> Any:
        """`state` with each replay's episodes written out, and replaced by where they are."""
        if type(state) is not dict:
            return state
        rest = {
            key: self._set_aside(value, f"{place}/{key}", blocks)
            for key, value in state.items()
            if key != APPEND_ONLY
        }
        if APPEND_ONLY in state:
            episodes: Episodes = state[APPEND_ONLY]
            first, stored = min(episodes, default=0), self._blocks.get(place, {})
            newest_stored = max(stored.values(), default=-1)
            new = {number: held for number, held in episodes.items() if number > newest_stored}
            blocks[place] = {name: last for name, last in stored.items() if last >= first}
            blocks[place] |= self._write_blocks(new)
            rest[APPEND_ONLY] = (first, blocks[place])
        return rest

    def _take_back(self, state: Any, place: str, blocks: dict[str, Blocks]) -> Any:
        if type(state) is not dict:
            return state
        whole = {
            key: self._take_back(value, f"{place}/{key}", blocks) for key, value in state.items()
        }
        if APPEND_ONLY in state:
            first, blocks[place] = state[APPEND_ONLY]
            whole[APPEND_ONLY] = {
                number: episode
                for name in blocks[place]
                for number, episode in _unpack(
                    _read_verified(self.folder / "replay" / name)
                ).items()
                if number >= first
            }
        return whole

    def _write_blocks(self, episodes: Episodes) -> Blocks:
        sizes = (sum(held.nbytes for held in episode.values()) for episode in episodes.values())
        bytes_up_to = dict(zip(episodes, accumulate(sizes), strict=True))
        blocks = {}
        for _, numbers in groupby(episodes, lambda number: bytes_up_to[number] // BLOCK_BYTES):
            block, name = {number: episodes[number] for number in numbers}, f"{uuid4().hex}.pt"
            write_whole(self.folder / "replay" / name, serialise(_pack(block)))
            blocks[name] = max(block)
        return blocks


def _pack(episodes: Episodes) -> dict[str, Any]:
    """One tensor per field, since torch saves a few large tensors far faster than many small."""
    fields = {}
    for key in next(iter(episodes.values())):
        parts = [episode[key] for episode in episodes.values()]
        fields[key] = (torch.cat(parts), [part.shape[0] for part in parts])
    return {"numbers": list(episodes), "fields": fields}


def _unpack(block: dict[str, Any]) -> Episodes:
    fields = {key: joined.split(lengths) for key, (joined, lengths) in block["fields"].items()}
    return {
        number: {key: parts[index] for key, parts in fields.items()}
        for index, number in enumerate(block["numbers"])
    }


def _read_verified(path: Path) -> Any:
    """torch writes checksums, but does not read them."""
    state = read_state(path)
    with suppress(BadZipFile), ZipFile(path) as archive:
        if archive.testzip() is None:
            return state
    raise UsageError(f"{path} is damaged.")
