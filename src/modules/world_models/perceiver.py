"""The one place where agents meet: equations 2 and 3."""

import torch
from torch import Tensor, nn

from ..layers import mlp


class Perceiver(nn.Module):
    """One cross-attention from a learned query per agent to every agent's tokens and action."""

    def __init__(
        self, n_agents: int, n_slots: int, token_width: int, width: int, n_heads: int
    ) -> None:
        super().__init__()
        self.queries = nn.Parameter(torch.randn(n_agents, width))
        self.agent_embedding = nn.Parameter(0.5 * torch.randn(n_agents, 1, token_width))
        self.slot_embedding = nn.Parameter(0.5 * torch.randn(n_slots, token_width))
        # The queries are constants, so the key projection is applied to them, not to the inputs,
        # and the value projection waits until each head has pooled its inputs.
        self.fold_keys = nn.Linear(width, n_heads * token_width, bias=False)
        self.values = nn.Linear(n_heads * token_width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, width, width))

    def forward(self, slots: Tensor) -> Tensor:
        """(B, T, N, K + 1, G) -> e, (B, T, N, D)"""
        n_agents, _, token_width = slots.shape[-3:]
        inputs = (slots + (self.agent_embedding + self.slot_embedding)).flatten(2, 3)
        probes = self.fold_keys(self.queries).view(-1, token_width)  # (N * heads, G)
        attention = (inputs @ probes.T * token_width**-0.5).mT.softmax(-1)
        pooled = (attention @ inputs).view(*slots.shape[:2], n_agents, -1)
        context = self.queries + self.values(pooled)
        return context + self.feed_forward(context)
