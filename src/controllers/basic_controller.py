"""One network, with memory, shared by all agents."""

from collections.abc import Callable
from functools import cache
from types import SimpleNamespace
from typing import Any, Literal

import torch
import torch.nn.functional as F
from torch import Tensor

from ..components import action_selectors
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..modules import agents
from ..utils.randomness import seeded_initialisation
from ..utils.settings import Settings
from .base import Controller, declared_layout


class BasicMACSettings(Settings):
    agent: str
    action_selector: str
    agent_output_type: Literal["q", "pi_logits"]
    mask_before_softmax: bool
    obs_agent_id: bool
    obs_last_action: bool

    def idle_keys(self) -> set[str]:
        return {"mask_before_softmax"} if self.agent_output_type == "q" else set()


@cache
def _agent_ids(n_agents: int, device: torch.device) -> Tensor:
    return torch.eye(n_agents, device=device)


class BasicMAC(Controller):
    settings_type: type[Settings] = BasicMACSettings
    takes_action_parts = True

    def __init__(self, scheme: Scheme, groups: dict[str, int], args: SimpleNamespace) -> None:
        self.args, self.n_agents = args, args.n_agents
        self.action_parts = getattr(args, "action_parts", 1)
        self.agent_output_type = args.agent_output_type
        with seeded_initialisation(args.seed, "controller"):
            self._build_agents(self._get_input_shape(scheme))
        self.action_selector = action_selectors.REGISTRY[args.action_selector](args)
        self.hidden_states: Any = None

    def forward(self, ep_batch: EpisodeBatch, t: int, test_mode: bool = False) -> Tensor:
        outputs, self.hidden_states = self.agent(
            self._build_inputs(ep_batch, t), self.hidden_states
        )
        outputs = outputs.view(ep_batch.batch_size, self.n_agents, -1)
        return self._finish(outputs, ep_batch["avail_actions"][:, t])

    def unroll(self, batch: EpisodeBatch) -> Tensor:
        """`forward` at every step, (B, T, N, A), with no work spent on the padding."""
        return self._finish(self._along(batch, self.agent.unroll), batch["avail_actions"])

    def _along(self, batch: EpisodeBatch, run: Callable[[Tensor, list[int]], Tensor]) -> Tensor:
        """What `run` gives for the packed episodes, as (B, T, N, ...) with zeros for padding."""
        filled = batch["filled"][..., 0].cpu()
        longest_first = filled.sum(1).argsort(descending=True, stable=True)
        times, ranks = filled[longest_first].T.nonzero().T
        places = (longest_first[ranks], times)

        previous_actions = None
        if self.args.obs_last_action:
            previous_actions = F.pad(batch["actions_onehot"][:, :-1], (0, 0, 0, 0, 1, 0))[places]
        inputs = self._join_inputs(batch["obs"][places], previous_actions)
        packed = run(inputs, (self.n_agents * times.bincount()).tolist())
        outputs = packed.new_zeros(*filled.shape, self.n_agents, packed.shape[-1])
        outputs[places] = packed.unflatten(0, (-1, self.n_agents))
        return outputs

    def attention(self, ep_batch: EpisodeBatch, t: int) -> Tensor:
        """What an ATM agent's actions attend to, (B, N, A, tokens). Call it before `forward`."""
        weights = self.agent.attention(self._build_inputs(ep_batch, t), self.hidden_states)
        return weights.unflatten(0, (-1, self.n_agents))

    def init_hidden(self, batch_size: int) -> None:
        self.hidden_states = self.agent.init_hidden().expand(batch_size, self.n_agents, -1)

    def _build_agents(self, input_shape: int) -> None:
        args = SimpleNamespace(**vars(self.args) | {"entity_layout": declared_layout(self.args)})
        self.agent = agents.REGISTRY[args.agent](input_shape, args)

    def _build_inputs(self, batch: EpisodeBatch, t: int) -> Tensor:
        previous_actions = None
        if self.args.obs_last_action:
            one_hot = batch["actions_onehot"]
            previous_actions = one_hot[:, t - 1] if t else torch.zeros_like(one_hot[:, 0])
        return self._join_inputs(batch["obs"][:, t], previous_actions)

    def _join_inputs(self, obs: Tensor, previous_actions: Tensor | None) -> Tensor:
        """Observation, previous action and agent id, as enabled: (B, N, ...) -> (B * N, inputs)."""
        parts = [obs]
        if previous_actions is not None:
            parts.append(previous_actions)
        if self.args.obs_agent_id:
            parts.append(_agent_ids(self.n_agents, obs.device).expand(obs.shape[0], -1, -1))
        return torch.cat(parts, -1).flatten(0, 1)

    def _get_input_shape(self, scheme: Scheme) -> int:
        last_action = scheme["actions_onehot"]["vshape"][0] if self.args.obs_last_action else 0
        agent_id = self.n_agents if self.args.obs_agent_id else 0
        return scheme["obs"]["vshape"] + last_action + agent_id

    def _finish(self, outputs: Tensor, avail_actions: Tensor) -> Tensor:
        if self.agent_output_type != "pi_logits":
            return outputs
        if self.args.mask_before_softmax:
            outputs = outputs.masked_fill(avail_actions == 0, -1e10)
        return outputs.unflatten(-1, (self.action_parts, -1)).softmax(-1).flatten(-2)
