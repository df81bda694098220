"""One recurrent network shared by all agents."""

from types import SimpleNamespace
from typing import Any

import torch
from torch import Tensor

from ..components import action_selectors
from ..components.episode_buffer import EpisodeBatch, Scheme
from ..modules import agents
from ..utils.randomness import seeded_initialisation
from .base import Controller


class BasicMAC(Controller):
    def __init__(self, scheme: Scheme, groups: dict[str, int], args: SimpleNamespace) -> None:
        self.args, self.n_agents = args, args.n_agents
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
        if self.agent_output_type != "pi_logits":
            return outputs
        if self.args.mask_before_softmax:
            outputs = outputs.masked_fill(ep_batch["avail_actions"][:, t] == 0, -1e10)
        return outputs.softmax(-1)

    def init_hidden(self, batch_size: int) -> None:
        self.hidden_states = self.agent.init_hidden().expand(batch_size, self.n_agents, -1)

    def _build_agents(self, input_shape: int) -> None:
        self.agent = agents.REGISTRY[self.args.agent](input_shape, self.args)

    def _build_inputs(self, batch: EpisodeBatch, t: int) -> Tensor:
        """Observation, previous action and agent id, as enabled: (B * N, inputs)."""
        parts = [batch["obs"][:, t]]
        if self.args.obs_last_action:
            parts.append(batch["actions_onehot"][:, max(t - 1, 0)] * (t > 0))
        if self.args.obs_agent_id:
            ids = torch.eye(self.n_agents, device=batch.device)
            parts.append(ids.expand(batch.batch_size, -1, -1))
        return torch.cat(parts, -1).flatten(0, 1)

    def _get_input_shape(self, scheme: Scheme) -> int:
        last_action = scheme["actions_onehot"]["vshape"][0] if self.args.obs_last_action else 0
        agent_id = self.n_agents if self.args.obs_agent_id else 0
        return scheme["obs"]["vshape"] + last_action + agent_id
