"""A team as one function of tensors, in a file that runs without this package."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from io import BytesIO
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch.utils import _pytree as pytree

from ..components.episode_buffer import EpisodeBatch
from ..components.task import Task
from ..envs.smac.game_install import require_extra
from ..experiment.caller import borrowed_process
from ..modules.units import Units
from ..utils.errors import UsageError
from ..utils.files import require_writable, write_whole
from .steps import action_values, without_state

INPUTS, OUTPUTS = ["observations", "masks", "memory"], ["actions", "next_memory"]


class TeamStep(nn.Module):
    """An agent's memory is a flag that the episode has begun, its last action, and its state."""

    first_memory: Tensor
    values: Tensor  # (N, P, choices): the task's own actions

    def __init__(self, mac: Any, units: Units, task: Task) -> None:
        super().__init__()
        self.mac, self.empty = mac, task.empty_batch(common_reward=True, n_slots=2)
        self.units = units
        self.networks = nn.ModuleDict(
            {k: v for k, v in vars(mac).items() if isinstance(v, nn.Module)}
        )
        self.n_agents, self.n_actions = task.info["n_agents"], task.info["n_actions"]
        self.register_buffer("values", torch.from_numpy(action_values(task)))
        kinds = {space["type"] for space in task.spaces["action_spaces"]} if task.spaces else set()
        is_vector = self.values.shape[1] > 1 or bool(kinds - {"Discrete"})
        self.action_shape = self.values.shape[: 1 + is_vector]
        mac.init_hidden(1)
        self.first_state, self.structure = pytree.tree_flatten(mac.hidden_states)
        self.register_buffer("first_memory", self._pack(torch.zeros(self.n_agents, self.n_actions)))

    def forward(self, observations: Tensor, masks: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """(N, O), (N, A) bool, (N, M) -> (N,) or (N, P), (N, M). Zero memory starts an episode."""
        memory = torch.where(memory[:, :1] > 0, memory, self.first_memory)
        sizes = [part.numel() // self.n_agents for part in self.first_state]
        _, last_action, *state = memory.split([1, self.n_actions, *sizes], 1)
        pairs = zip(state, self.first_state, strict=True)
        state = [part.reshape(like.shape).to(like.dtype) for part, like in pairs]
        self.mac.hidden_states = pytree.tree_unflatten(state, self.structure)

        # The controller reads the last action in slot 0, and this step in slot 1.
        fields = {
            "obs": self.units.standard_obs(observations, masks),
            "avail_actions": masks.int(),
            "actions": last_action.reshape_as(self.values).argmax(-1),
            "actions_onehot": last_action,
        }
        slots = {key: value.expand(1, 2, -1, -1) for key, value in fields.items()}
        data = SimpleNamespace(transition_data=slots, episode_data={})
        batch = EpisodeBatch(self.empty.scheme, self.empty.groups, 1, 2, data)
        outputs = self.mac.forward(batch, 1, test_mode=True)[0]
        choices = torch.where(masks, outputs, -torch.inf).reshape_as(self.values).argmax(-1)
        actions = self.values.gather(-1, choices[..., None]).reshape(self.action_shape)
        return actions, self._pack(F.one_hot(choices, self.values.shape[-1]).flatten(1))

    def _pack(self, last_action: Tensor) -> Tensor:
        state = (
            part.reshape(self.n_agents, -1) for part in pytree.tree_leaves(self.mac.hidden_states)
        )
        parts = (torch.ones(self.n_agents, 1), last_action, *state)
        return torch.cat([part.float() for part in parts], 1)


def export_team(mac: Any, units: Units, task: Task, path: Path) -> None:
    _require_exportable(path)
    with borrowed_process(), torch.no_grad(), without_state(), _quietly():
        step = TeamStep(_copy_without_selector(mac), units, task).requires_grad_(False).eval()
        observations = torch.zeros(step.n_agents, task.info["obs_shape"])
        masks = torch.ones(step.n_agents, step.n_actions, dtype=torch.bool)
        program = torch.export.export(
            step, (observations, masks, torch.zeros_like(step.first_memory)), strict=False
        )
        write_whole(path, _as_onnx(program) if path.suffix.lower() == ".onnx" else _as_pt2(program))


def _require_exportable(path: Path) -> None:
    if path.suffix.lower() not in (".onnx", ".pt2") or path.is_dir():
        raise UsageError(f"Cannot export to {path}: give a file that ends in .onnx or .pt2.")
    try:
        if path.suffix.lower() == ".onnx":
            require_extra("onnx")
        require_writable(path.parent)
    except ValueError as error:
        raise UsageError(f"Cannot export to {path}: {error}.") from None


def _copy_without_selector(mac: Any) -> Any:
    """Tracing leaves its own tensors in the controller, and the team may be in mid-episode."""
    return deepcopy(mac, {id(mac.action_selector): None})  # which a greedy step does not need


def _as_pt2(program: torch.export.ExportedProgram) -> bytes:
    torch.export.save(program, content := BytesIO())
    return content.getvalue()


def _as_onnx(program: torch.export.ExportedProgram) -> bytes:
    """The tokenizer finds a number's word by an operator that ONNX lacks."""

    def search(borders: Tensor, values: Tensor) -> Tensor:
        return (borders.unsqueeze(-2) < values.unsqueeze(-1)).sum(-1)

    program = program.run_decompositions({torch.ops.aten.searchsorted.Tensor: search})
    model = torch.onnx.export(
        program, dynamo=True, input_names=INPUTS, output_names=OUTPUTS, verbose=False
    )
    assert model
    return model.model_proto.SerializeToString()


@contextmanager
def _quietly() -> Iterator[None]:
    """The exporters warn of their own deprecations, and of packages that are not needed here."""
    level = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(level)
