"""MACT's world model, apart from how a step is laid out in the transformer's sequence."""

from abc import abstractmethod
from types import SimpleNamespace
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveInt,
    ValidationInfo,
    field_validator,
)
from torch import Tensor, nn

from ...utils.maths import masked_mean, squash
from ...utils.settings import FLOAT_BYTES, WEIGHT_BYTES, MemoryNeeds, TaskSize
from ..layers import SymlogHead, TwoHotHead, mlp
from ..views import View
from .cpc import ActionConditionedCPC, CPCSettings
from .interface import Losses, Prediction, Segments, Tokenizer, WorldModel
from .perceiver import Perceiver
from .transformer import CausalTransformer, KeyValueCache

# Keys and values held at once on a CPU. Larger batches of rollouts are hardly faster there.
CPU_CACHE_SIZE = 2**28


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

    def idle_keys(self) -> set[str]:
        return {"symlog_reward"} if self.use_ce_for_reward and not self.symlog_reward else set()

    def memory_needs(self, task: TaskSize) -> MemoryNeeds:
        per_feature = task.n_agents * FLOAT_BYTES
        return super().memory_needs(task) | {
            ("transformer_layers", "transformer_width", "transformer_width"): 4 * WEIGHT_BYTES,
            ("feed_forward_ratio", "transformer_width", "transformer_width"): 2 * WEIGHT_BYTES,
            ("perceiver_layers", "transformer_width", "transformer_width"): WEIGHT_BYTES,
            ("perceiver_heads", "transformer_width", "transformer_width"): 2 * WEIGHT_BYTES,
            ("token_width", "token_width"): 6 * WEIGHT_BYTES,
            ("world_model_batch_size", "horizon", "transformer_width"): per_feature,
            ("n_rollouts", "context_steps", "transformer_width"): per_feature,
            ("n_rollouts", "horizon", "transformer_layers", "transformer_width"): per_feature,
        }

    @field_validator("transformer_width")
    @classmethod
    def _heads_divide_width(cls, width: int, info: ValidationInfo) -> int:
        if width % info.data.get("transformer_heads", 1):
            raise ValueError("it must be a multiple of transformer_heads")
        return width


class Embedded(NamedTuple):
    slots: Tensor  # (B, T, N, slots, D)
    details: Any = None  # whatever else the layout needs in order to predict


class MACTWorldModel(WorldModel):
    """Each agent's step is embedded as slots. The Perceiver turns all agents' slots into e_t, the
    transformer turns one agent's slots and e into h_t, and heads predict what the step brings.
    """

    settings_type = WorldModelSettings

    def __init__(self, tokenizer: Tokenizer, args: SimpleNamespace) -> None:
        super().__init__()
        self.settings = settings = WorldModelSettings.from_args(args)
        # Borrowed from the controller: it must stay out of our parameters and state dict.
        self.tokenizer: Tokenizer
        object.__setattr__(self, "tokenizer", tokenizer)
        layout = tokenizer.pieces.layout
        width, token_width = settings.transformer_width, settings.token_width
        # A latent actor reads the step before, so there must be one.
        self.context_steps = max(settings.context_steps, int(settings.actor_input == "latent"))
        self.segment_length = max(self.context_steps + settings.horizon, settings.K_cpc)

        self.build_layout()
        if args.device == "cpu":
            positions = self.n_positions(self.context_steps + settings.horizon)
            cached = 2 * settings.transformer_layers * layout.n_agents * positions * width
            self.rollouts_at_once = max(1, CPU_CACHE_SIZE // cached)
        if settings.compile_on_cuda and args.device == "cuda":
            self.compile_steps()
        self.outcome_trunk = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.reward_head = (
            TwoHotHead(width)
            if settings.use_ce_for_reward
            else SymlogHead(width, robust=True, squashed=settings.symlog_reward)
        )
        self.discount_head = nn.Linear(width, 1)
        self.avail_head = mlp(width + layout.obs_size, token_width, layout.n_actions)
        self.avail_shortcut = nn.Linear(layout.obs_size, layout.n_actions)
        nn.init.zeros_(self.avail_shortcut.weight)
        nn.init.zeros_(self.avail_shortcut.bias)
        self.cpc = (
            ActionConditionedCPC(settings, width, layout.n_actions) if settings.cpc_coef else None
        )

    @abstractmethod
    def build_layout(self) -> None:
        """Make the layout's own layers, and call `build_attention`."""

    @abstractmethod
    def n_positions(self, n_steps: int) -> int:
        """How long the sequence is once `n_steps` have been taken."""

    @abstractmethod
    def embed(self, views: View, actions: Tensor) -> Embedded:
        """Of steps, (B, T, N, ...)."""

    @abstractmethod
    def summarise(
        self, slots: Tensor, context: Tensor, cache: KeyValueCache | None = None
    ) -> Tensor:
        """h from each agent's own slots and its e. Both h and e are (B, T, N, D)."""

    @abstractmethod
    def score(self, steps: Embedded, context: Tensor, views: View) -> tuple[Tensor, Tensor, Tensor]:
        """h, what the outcome is read from, and the mean loss on the following tokens.

        They are (B, T, N, D), the same, and (B, T, N). `views` has T + 1 steps.
        """

    @abstractmethod
    def draw(
        self,
        memory: KeyValueCache,
        step: Embedded,
        hidden: Tensor,
        view: View,
        generator: torch.Generator,
    ) -> tuple[Tensor, Tensor]:
        """h (B, N, D) -> the next tokens (B, N, K), and what the outcome is read from, like h."""

    def build_attention(self, n_slots: int) -> None:
        settings, n_agents = self.settings, self.tokenizer.pieces.layout.n_agents
        width = settings.transformer_width
        self.perceiver = Perceiver(
            n_agents, n_slots, width, settings.perceiver_heads, settings.perceiver_layers
        )
        self.transformer = CausalTransformer(
            width,
            settings.transformer_layers,
            settings.transformer_heads,
            self.n_positions(self.segment_length),
            settings.feed_forward_ratio,
            settings.dropout,
        )

    def compile_steps(self, **options: Any) -> None:
        """Block by block, with free sizes: one graph then serves every layer and cache length."""
        for part in (self.perceiver, *self.transformer.blocks):
            part.compile(dynamic=True, **options)

    def losses(self, segments: Segments, generator: torch.Generator) -> Losses:
        views = View.along(self.tokenizer, segments)
        now = views.at(slice(-1))
        steps = self.embed(now, segments.actions)
        context = self.perceiver(steps.slots)
        hidden, outcome, token_losses = self.score(steps, context, views)
        outcome = self.outcome_trunk(outcome)

        valid, continues = segments.valid[..., None], segments.continues[..., None]  # (B, T, 1)
        discount_losses = F.binary_cross_entropy_with_logits(
            self.discount_head(outcome).squeeze(-1).float(),
            continues.expand_as(segments.actions).float(),
            reduction="none",
        )
        avail_losses = F.binary_cross_entropy_with_logits(
            self._avail_logits(hidden, views.obs[:, 1:]),
            segments.avail_actions[:, 1:].float(),
            reduction="none",
        )
        # Returns already weigh what follows a step by its continuation, so what follows is learnt
        # only from steps that did continue. Otherwise an ending would count twice.
        went_on = valid & continues
        stats = {
            "token_loss": masked_mean(token_losses, went_on),
            "reward_loss": masked_mean(
                self.reward_head.loss(outcome, segments.rewards[..., None]), valid
            ),
            "discount_loss": masked_mean(discount_losses, valid),
            "avail_loss": masked_mean(avail_losses, went_on[..., None]),
        }
        total = self.settings.token_coef * stats["token_loss"]
        total = total + stats["reward_loss"] + stats["discount_loss"] + stats["avail_loss"]

        if self.cpc:
            obs = segments.obs[:, :-1]
            noise = torch.rand(obs.shape, generator=generator, device=obs.device)
            augmented = self.tokenizer.encode(obs * (noise >= self.settings.cpc_dropout))
            altered = now._replace(tokens=augmented, obs=self.tokenizer.decode(augmented))
            positives = self.perceiver(self.embed(altered, segments.actions).slots)
            alive = valid & obs.any(-1) & (segments.avail_actions[:, :-1].sum(-1) > 1)
            stats["cpc_loss"], stats["cpc_accuracy"] = self.cpc(
                hidden, context, positives, segments.actions, alive
            )
            stats["cpc_tokens_changed"] = masked_mean(augmented != now.tokens, alive[..., None])
            total = total + self.settings.cpc_coef * stats["cpc_loss"]
        return Losses(total, stats)

    def start(self, views: View, actions: Tensor) -> tuple[KeyValueCache, Tensor | None]:
        n_rollouts, n_steps, n_agents = actions.shape
        n_positions = self.n_positions(n_steps + self.settings.horizon)
        memory = self.transformer.empty_cache(n_rollouts * n_agents, n_positions)
        return memory, self._read(memory, self.embed(views, actions)) if n_steps else None

    def step(
        self, memory: KeyValueCache, view: View, actions: Tensor, generator: torch.Generator
    ) -> Prediction:
        step = self.embed(view.at(None), actions[:, None])
        latents = self._read(memory, step)
        hidden = latents[..., 0, :]
        tokens, outcome = self.draw(memory, step, hidden, view, generator)
        following = view.then(self.tokenizer, actions, tokens)
        avail_logits = self._avail_logits(hidden, following.obs)
        outcome = self.outcome_trunk(outcome)
        return Prediction(
            view=following,
            avail_actions=avail_logits >= avail_logits.amax(-1, keepdim=True).clamp(max=0),
            reward=self.reward_head(outcome).mean(-1),
            continuation=self.discount_head(outcome).float().sigmoid().mean((1, 2)),
            latents=latents,
        )

    def _read(self, memory: KeyValueCache, steps: Embedded) -> Tensor:
        """Add steps to `memory`, and return the last one's h and e: (B, N, 2, D)."""
        context = self.perceiver(steps.slots)
        return torch.stack([self.summarise(steps.slots, context, memory)[:, -1], context[:, -1]], 2)

    def _avail_logits(self, hidden: Tensor, next_obs: Tensor) -> Tensor:
        """(..., D), (..., O) -> (..., A). It reads what was drawn, so masks agree with that."""
        next_obs = squash(next_obs)
        logits = self.avail_head(torch.cat([hidden, next_obs], -1))
        return (logits + 10 * self.avail_shortcut(next_obs)).float()
