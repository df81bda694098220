"""The keys of MACT's two world models."""

from typing import Any, Self

from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
    model_validator,
)
from torch import Tensor

from ...utils.errors import UsageError
from ...utils.settings import TaskSize
from ..nn.layers import FINE_LIMIT, TwoHotLimit
from ..nn.transformer import CausalTransformer
from .cpc import ActionConditionedCPC, CPCSettings
from .perceiver import Perceiver


class WorldModelSettings(CPCSettings):
    actor_input: str
    context_steps: NonNegativeInt
    horizon: PositiveInt
    token_width: PositiveInt
    transformer_heads: PositiveInt
    transformer_layers: PositiveInt
    transformer_width: PositiveInt
    feed_forward_ratio: PositiveInt
    dropout: float = Field(ge=0, lt=1)
    perceiver_heads: PositiveInt
    perceiver_layers: PositiveInt
    use_ce_for_reward: bool
    symlog_reward: bool
    compile_on_cuda: bool
    token_coef: NonNegativeFloat
    # A copy of an earlier mact.yaml lacks these.
    segment_length: PositiveInt | None = None
    two_hot_limit: TwoHotLimit = FINE_LIMIT
    flat_width: PositiveInt | None = None
    message_rounds: PositiveInt = 1
    skewed_moves: bool = False
    extra_losses: list[str] = Field(default=[])

    @property
    def steps_read(self) -> int:
        """Before a rollout. A latent actor reads the step before its own, so there must be one."""
        return max(self.context_steps, int(self.actor_input == "latent"))

    @property
    def steps_trained(self) -> int:
        return self.segment_length or self._shortest_segment()

    def build_perceiver(self, n_agents: int, n_slots: int) -> Perceiver:
        sizes = (self.transformer_width, self.perceiver_heads, self.perceiver_layers)
        return Perceiver(n_agents, n_slots, *sizes)

    def build_transformer(self, n_positions: int) -> CausalTransformer:
        sizes = (self.transformer_width, self.transformer_layers, self.transformer_heads)
        return CausalTransformer(*sizes, n_positions, self.feed_forward_ratio, self.dropout)

    def build_cpc(self, n_actions: int) -> ActionConditionedCPC | None:
        if not self.cpc_coef:
            return None
        return ActionConditionedCPC(self, self.transformer_width, n_actions)

    def total_loss(self, stats: dict[str, Tensor]) -> Tensor:
        """Equation 7, and any extra losses."""
        total = self.token_coef * stats["token_loss"]
        total = total + stats["reward_loss"] + stats["discount_loss"] + stats["avail_loss"]
        if self.cpc_coef:
            total = total + self.cpc_coef * stats["cpc_loss"]
        return sum((stats[f"extra_{name}"] for name in self.extra_losses), total)

    def idle_keys(self) -> set[str]:
        unused = self.use_ce_for_reward and not self.symlog_reward
        return super().idle_keys() | ({"symlog_reward"} if unused else set())

    def derived_values(self, task: TaskSize) -> dict[str, Any]:
        return {"segment_length": self.steps_trained}

    @field_validator("transformer_width")
    @classmethod
    def _heads_divide_width(cls, width: int, info: ValidationInfo) -> int:
        if width % info.data.get("transformer_heads", 1):
            raise ValueError("it must be a multiple of transformer_heads")
        return width

    @model_validator(mode="after")
    def _segments_are_long_enough(self) -> Self:
        if self.steps_trained < self._shortest_segment():
            raise UsageError(
                f"segment_length={self.segment_length}: context_steps, horizon and K_cpc need "
                f"{self._shortest_segment()} or more.",
                ["segment_length"],
            )
        return self

    def _shortest_segment(self) -> int:
        """Enough for a rollout, and for AC-CPC's furthest offset."""
        return max(self.steps_read + self.horizon, self.K_cpc if self.cpc_coef else 0)
