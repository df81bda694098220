"""Agent Transformer Memory: one transformer block over an agent's entities and its memory slots.

Here a row is one agent at one step, and K counts the block's tokens.
"""

from abc import abstractmethod
from functools import partial
from types import SimpleNamespace

import torch
import torch.nn.functional as F
from pydantic import PositiveInt, ValidationInfo, field_validator
from torch import Tensor, nn

from ...components.entity_layout import NO_TARGET, EntityLayout
from ...utils.settings import Settings
from .agent import Agent
from .fused_atm.second_order import twice_differentiable

# Where a module keeps its hooks, and the methods that might be replaced on one instance.
_INTERCEPTIONS = (
    *("_forward_pre_hooks", "_forward_hooks", "_backward_pre_hooks", "_backward_hooks"),
    *("forward", "remember"),
)


class ATMSettings(Settings):
    atm_heads: PositiveInt
    atm_memory_slots: PositiveInt
    atm_width: PositiveInt

    @field_validator("atm_width")
    @classmethod
    def _heads_divide_it(cls, width: int, info: ValidationInfo) -> int:
        if width % info.data.get("atm_heads", 1):
            raise ValueError("it must be a multiple of atm_heads")
        return width


class EntityTokens(nn.Module):
    """In order: a copy of the agent for each unaimed action, the entities, the memory slots."""

    own_columns: Tensor
    bound_tokens: Tensor  # (N, A): the token from which each action's value is read

    def __init__(self, layout: EntityLayout, n_inputs: int, n_slots: int, width: int) -> None:
        super().__init__()
        self.groups = [group for group in layout.groups if group.count]
        own_columns = torch.tensor([*layout.own_columns, *range(layout.obs_size, n_inputs)])
        self.register_buffer("own_columns", own_columns.long(), persistent=False)

        targets = torch.tensor(layout.action_targets)
        unaimed = (targets == NO_TARGET).all(0)
        self.n_copies = max(1, int(unaimed.sum()))
        # An aimed action that one agent lacks, such as healing itself, reads the first copy.
        copies = (unaimed.cumsum(0) - 1) * unaimed
        bound_tokens = torch.where(targets == NO_TARGET, copies, self.n_copies + targets)
        self.register_buffer("bound_tokens", bound_tokens, persistent=False)
        self.names = [
            *["self"] * self.n_copies,
            *(f"{group.name} {row}" for group in self.groups for row in range(group.count)),
            *(f"memory {slot}" for slot in range(n_slots)),
        ]

        self.own = nn.Linear(len(own_columns) + self.n_copies - 1, width)
        self.entities = nn.ModuleList(nn.Linear(group.width, width) for group in self.groups)
        self.memory = nn.Linear(width + n_slots, width)

    def forward(self, inputs: Tensor, slots: Tensor) -> Tensor:
        """(rows, inputs), (rows, slots, D) -> (rows, K, D)"""
        # Appending a one-hot id adds one column of the weights. The first copy's id is all zeros.
        for_own, copy_ids = self.own.weight.tensor_split([len(self.own_columns)], 1)
        own = F.linear(inputs[:, self.own_columns], for_own, self.own.bias)
        tokens = [own[:, None] + F.pad(copy_ids.T, (0, 0, 1, 0))]
        for group, embed in zip(self.groups, self.entities, strict=True):
            tokens.append(
                embed(inputs[:, group.start : group.stop].unflatten(1, (group.count, -1)))
            )
        for_slot, ages = self.memory.weight.tensor_split([slots.shape[-1]], 1)
        return torch.cat([*tokens, F.linear(slots, for_slot, self.memory.bias) + ages.T], 1)


class EntityBlock(nn.Module):
    """Post-norm, with no output projection. Each norm spans tokens and features together."""

    def __init__(self, n_tokens: int, width: int, n_heads: int) -> None:
        super().__init__()
        self.n_heads = n_heads
        self.qkv, self.qkv_norm = nn.Linear(width, 3 * width), nn.LayerNorm([n_tokens, 3 * width])
        self.attention_norm = nn.LayerNorm([n_tokens, width])
        self.feed_forward = nn.Linear(width, width)
        self.output_norm = nn.LayerNorm([n_tokens, width])

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """(rows, K, D) -> the same, and the attention weights (rows, heads, K, K)."""
        parts = self.qkv_norm(self.qkv(tokens)).unflatten(-1, (self.n_heads, 3, -1))
        queries, keys, values = parts.permute(3, 0, 2, 1, 4).contiguous()
        scores = keys @ queries.mT / keys.shape[-1] ** 0.5
        # Over a last axis this short, torch's softmax is several times slower than over the first.
        weights = scores.movedim(2, 0).softmax(0).movedim(0, -1)
        tokens = self.attention_norm(tokens + (weights @ values).transpose(1, 2).flatten(2))
        return self.output_norm(tokens + self.feed_forward(tokens).relu()), weights


class EntityAgent(Agent):
    """Reads each action's value from the token that it is bound to."""

    settings_type = ATMSettings
    needs_entity_layout = True

    def __init__(self, input_shape: int, args: SimpleNamespace) -> None:
        super().__init__()
        settings = ATMSettings.from_args(args)
        self.n_slots, self.width = settings.atm_memory_slots, settings.atm_width
        self.tokens = EntityTokens(args.entity_layout, input_shape, self.n_slots, self.width)
        self.block = EntityBlock(len(self.tokens.names), self.width, settings.atm_heads)
        self.action_value = nn.Linear(self.width, 1)

    @abstractmethod
    def remember(self, outputs: Tensor, slots: Tensor) -> Tensor:
        """The block's (rows, K, D) and the old (rows, slots, D) -> the new slots."""

    def init_hidden(self) -> Tensor:
        return torch.eye(self.n_slots, self.width).to(self.action_value.weight).view(1, -1)

    def forward(self, inputs: Tensor, hidden_state: Tensor) -> tuple[Tensor, Tensor]:
        slots = hidden_state.reshape(-1, self.n_slots, self.width)
        outputs, _ = self.block(self.tokens(inputs, slots))
        values = self._by_action(self.action_value(outputs))[..., 0]
        return values, self.remember(outputs, slots).flatten(1)

    def attention(self, inputs: Tensor, hidden_state: Tensor) -> Tensor:
        """Each action's attention to `tokens.names`, averaged over heads: (rows, A, K)."""
        slots = hidden_state.reshape(-1, self.n_slots, self.width)
        _, weights = self.block(self.tokens(inputs, slots))
        return self._by_action(weights.mean(1))

    def _by_action(self, by_token: Tensor) -> Tensor:
        """(rows, K, C) -> (rows, A, C)"""
        bound = self.tokens.bound_tokens
        return by_token.take_along_dim(bound.repeat(len(by_token) // len(bound), 1)[..., None], 1)


class ATMAgent(EntityAgent):
    """Its memory is a queue: a summary of the agent's own tokens enters, and the oldest leaves."""

    unroll_follows_forward = True

    def __init__(self, input_shape: int, args: SimpleNamespace) -> None:
        super().__init__(input_shape, args)
        self.summary = nn.Linear(self.width, self.width)
        self._first_layers = list(self.modules())[1:]

    def remember(self, outputs: Tensor, slots: Tensor) -> Tensor:
        newest = self.summary(outputs[:, : self.tokens.n_copies].mean(1, keepdim=True)).tanh()
        return torch.cat([newest, slots[:, :-1]], 1)

    def unroll(self, inputs: Tensor, rows_per_step: list[int]) -> Tensor:
        # Imported here, so that only those who train this agent wait for numba.
        from .fused_atm.unroll import can_fuse, token_values

        by_layers = partial(super().unroll, inputs, rows_per_step)
        if self._is_altered() or not can_fuse(self, inputs):
            return by_layers()
        values = self._by_action(token_values(self, inputs, rows_per_step)[..., None])[..., 0]
        return twice_differentiable(values, by_layers, of=self)

    def _is_altered(self) -> bool:
        """The compiled loops read only weights: they would miss a subclass, new layer or hook."""
        modules = list(self.modules())
        if type(self) is not ATMAgent or modules[1:] != self._first_layers:
            return True
        return any(vars(module).get(name) for module in modules for name in _INTERCEPTIONS)


class RelationalAgent(EntityAgent):
    """Its memory is whatever the block makes of the memory tokens."""

    def remember(self, outputs: Tensor, slots: Tensor) -> Tensor:
        return outputs[:, -self.n_slots :]
