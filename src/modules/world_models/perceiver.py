"""The one place where agents meet: equations 2 and 3."""

import torch
from torch import Tensor, nn

from ..nn.layers import FAINT_EMBEDDING, STRONG_EMBEDDING, mlp
from ..nn.transformer import Block, CausalTransformer, KeyValueCache


class Perceiver(nn.Module):
    """One cross-attention from a learned query per agent to the slots of every agent.

    A slot is one of the vectors that describe an agent's step. Any layers after the first are
    self-attention among the agents' results.
    """

    def __init__(
        self, n_agents: int, n_slots: int, width: int, n_heads: int, n_layers: int
    ) -> None:
        super().__init__()
        self.queries = nn.Parameter(STRONG_EMBEDDING * torch.randn(n_agents, width))
        self.agent_embedding = nn.Parameter(STRONG_EMBEDDING * torch.randn(n_agents, 1, width))
        self.slot_embedding = nn.Parameter(FAINT_EMBEDDING * torch.randn(n_slots, width))
        # The queries are constants, so the key projection is applied to them, not to the inputs,
        # and the value projection waits until each head has pooled its inputs.
        self.fold_keys = nn.Linear(width, n_heads * width, bias=False)
        self.values = nn.Linear(n_heads * width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, width, width))
        self.further = nn.Sequential(*(Block(width, 1, causal=False) for _ in range(n_layers - 1)))

    def forward(self, slots: Tensor) -> Tensor:
        """(B, T, N, slots, D) -> e, (B, T, N, D)"""
        n_agents, width = self.queries.shape
        inputs = (slots + (self.agent_embedding + self.slot_embedding)).flatten(2, 3).contiguous()
        probes = self.fold_keys(self.queries).view(-1, width) * width**-0.5  # (N * heads, D)
        attention = (inputs @ probes.T).softmax(-2).mT.contiguous()
        pooled = (attention @ inputs).view(*slots.shape[:2], n_agents, -1)
        context = self.queries + self.values(pooled)
        context = context + self.feed_forward(context)
        return self.further(context.flatten(0, 1)).view_as(context)


def summarise(
    perceiver: Perceiver, transformer: CausalTransformer, slot: Tensor, memory: KeyValueCache | None
) -> tuple[Tensor, Tensor]:
    """(B, T, N, 1, D) -> h and e, (B, T, N, D). An h hears the others only through its e."""
    context = perceiver(slot)
    inputs = (slot.squeeze(-2) + context).transpose(1, 2)
    return transformer(inputs.flatten(0, 1), memory).view_as(inputs).transpose(1, 2), context
