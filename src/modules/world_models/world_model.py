"""MACT's world model, at one transformer position per step."""

from types import SimpleNamespace

import torch
import torch.nn.functional as F
from pydantic import NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationInfo, field_validator
from torch import Tensor, nn

from ...utils.maths import masked_mean, squash
from ...utils.settings import FLOAT_BYTES, WEIGHT_BYTES, MemoryNeeds, TaskSize
from ..layers import SymlogHead, TwoHotHead, mlp
from .cpc import ActionConditionedCPC, CPCSettings
from .interface import Losses, Prediction, Segments, Tokenizer, WorldModel
from .perceiver import Perceiver
from .token_head import TokenHead, Vocabulary
from .transformer import CausalTransformer, KeyValueCache


class WorldModelSettings(CPCSettings):
    context_steps: NonNegativeInt
    horizon: PositiveInt
    token_width: PositiveInt
    transformer_heads: PositiveInt
    transformer_layers: PositiveInt
    transformer_width: PositiveInt
    perceiver_heads: PositiveInt
    use_ce_for_reward: bool
    token_coef: NonNegativeFloat

    def memory_needs(self, task: TaskSize) -> MemoryNeeds:
        per_feature = task.n_agents * FLOAT_BYTES
        return super().memory_needs(task) | {
            ("transformer_layers", "transformer_width", "transformer_width"): 4 * WEIGHT_BYTES,
            ("perceiver_heads", "transformer_width", "transformer_width"): 2 * WEIGHT_BYTES,
            ("token_width", "token_width"): 6 * WEIGHT_BYTES,
            ("codebook_size", "token_width"): 2 * WEIGHT_BYTES,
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


class TransformerWorldModel(WorldModel):
    """An agent's K tokens, its action and its Perceiver context e_t make one input vector.

    The transformer's output there is h_t, from which the heads predict what the step brings.
    """

    settings_type = WorldModelSettings
    targeted: Tensor  # (N, A, K): 1 where the agent's action aims at the token's entity
    subjects: Tensor  # (N, K): equal where tokens describe the same part of the same unit

    def __init__(self, tokenizer: Tokenizer, args: SimpleNamespace) -> None:
        super().__init__()
        self.settings = settings = WorldModelSettings.from_args(args)
        # Borrowed from the controller: it must stay out of our parameters and state dict.
        self.tokenizer: Tokenizer
        object.__setattr__(self, "tokenizer", tokenizer)
        pieces, layout = tokenizer.pieces, tokenizer.pieces.layout
        width, token_width = settings.transformer_width, settings.token_width
        self.context_steps = settings.context_steps
        self.segment_length = max(settings.context_steps + settings.horizon, settings.K_cpc)

        entity = torch.tensor([piece.entity for piece in pieces.each])
        targeted = torch.tensor(layout.action_targets)[..., None] == entity
        self.register_buffer("targeted", targeted.float(), persistent=False)
        self.register_buffer("subjects", torch.tensor(pieces.subjects()), persistent=False)
        self.vocabulary = Vocabulary(pieces, tokenizer.words.shape[1], token_width)
        self.merge_tokens = nn.Linear((len(pieces) + 1) * token_width, width)
        self.action_embedding = nn.Embedding(layout.n_actions, width)
        nn.init.normal_(self.action_embedding.weight, std=0.5)
        self.step_encoder = nn.Sequential(nn.LayerNorm(width), mlp(width, width, width))
        self.perceiver = Perceiver(layout.n_agents, 1, width, settings.perceiver_heads)
        self.transformer = CausalTransformer(
            width, settings.transformer_layers, settings.transformer_heads, self.segment_length
        )
        self.token_head = TokenHead(pieces, self.vocabulary, width)
        self.outcome_trunk = nn.Sequential(nn.Linear(width, width), nn.ReLU())
        self.reward_head = (
            TwoHotHead(width) if settings.use_ce_for_reward else SymlogHead(width, robust=True)
        )
        self.discount_head = nn.Linear(width, 1)
        self.avail_head = mlp(width + layout.obs_size, token_width, layout.n_actions)
        self.avail_shortcut = nn.Linear(layout.obs_size, layout.n_actions)
        nn.init.zeros_(self.avail_shortcut.weight)
        nn.init.zeros_(self.avail_shortcut.bias)
        self.cpc = (
            ActionConditionedCPC(settings, width, layout.n_actions) if settings.cpc_coef else None
        )

    def embed(self, tokens: Tensor, actions: Tensor) -> Tensor:
        """(B, T, N, K), (B, T, N) -> (B, T, N, D). An action carries its target's tokens along."""
        embedded = self.vocabulary(tokens, self.tokenizer.words)
        agents = torch.arange(actions.shape[-1], device=actions.device)
        target = (self.targeted[agents, actions, :, None] * embedded).sum(-2)
        merged = self.merge_tokens(torch.cat([embedded.flatten(-2), target], -1))
        merged = merged + self.action_embedding(actions)
        return merged + self.step_encoder(merged)

    def perceive(self, steps: Tensor) -> Tensor:
        """e from all agents' embedded steps: (B, T, N, D) -> the same."""
        return self.perceiver(steps.unsqueeze(-2))

    def summarise(
        self, steps: Tensor, context: Tensor, cache: KeyValueCache | None = None
    ) -> Tensor:
        """h from each agent's own embedded steps and its e. All three are (B, T, N, D)."""
        inputs = (steps + context).transpose(1, 2)
        return self.transformer(inputs.flatten(0, 1), cache).view_as(inputs).transpose(1, 2)

    def losses(self, segments: Segments, generator: torch.Generator) -> Losses:
        tokens = self.tokenizer.encode(segments.obs)
        now, following = tokens[:, :-1], tokens[:, 1:]
        steps = self.embed(now, segments.actions)
        context = self.perceive(steps)
        hidden = self.summarise(steps, context).contiguous()
        outcome = self.outcome_trunk(hidden)

        valid, continues = segments.valid[..., None], segments.continues[..., None]  # (B, T, 1)
        token_losses = self.token_head.loss(
            hidden.flatten(0, 2), now.flatten(0, 2), following.flatten(0, 2), self.tokenizer.words
        )
        discount_losses = F.binary_cross_entropy_with_logits(
            self.discount_head(outcome).squeeze(-1).float(),
            continues.expand_as(segments.actions).float(),
            reduction="none",
        )
        avail_losses = F.binary_cross_entropy_with_logits(
            self._avail_logits(hidden, following),
            segments.avail_actions[:, 1:].float(),
            reduction="none",
        )
        # Returns already weigh what follows a step by its continuation, so what follows is learnt
        # only from steps that did continue. Otherwise an ending would count twice.
        went_on = (valid & continues)[..., None]
        stats = {
            "token_loss": masked_mean(token_losses.reshape(now.shape), went_on),
            "reward_loss": masked_mean(
                self.reward_head.loss(outcome, segments.rewards[..., None]), valid
            ),
            "discount_loss": masked_mean(discount_losses, valid),
            "avail_loss": masked_mean(avail_losses, went_on),
        }
        total = self.settings.token_coef * stats["token_loss"]
        total = total + stats["reward_loss"] + stats["discount_loss"] + stats["avail_loss"]

        if self.cpc:
            obs = segments.obs[:, :-1]
            noise = torch.rand(obs.shape, generator=generator, device=obs.device)
            augmented = self.tokenizer.encode(obs * (noise >= self.settings.cpc_dropout))
            positives = self.perceive(self.embed(augmented, segments.actions))
            alive = valid & obs.any(-1) & (segments.avail_actions[:, :-1].sum(-1) > 1)
            stats["cpc_loss"], stats["cpc_accuracy"] = self.cpc(
                hidden, context, positives, segments.actions, alive
            )
            stats["cpc_tokens_changed"] = masked_mean(augmented != now, alive[..., None])
            total = total + self.settings.cpc_coef * stats["cpc_loss"]
        return Losses(total, stats)

    def start(self, tokens: Tensor, actions: Tensor) -> KeyValueCache:
        n_rollouts, n_steps, n_agents = actions.shape
        memory = self.transformer.empty_cache(n_rollouts * n_agents)
        if n_steps:
            steps = self.embed(tokens, actions)
            self.summarise(steps, self.perceive(steps), memory)
        return memory

    def step(
        self, memory: KeyValueCache, tokens: Tensor, actions: Tensor, generator: torch.Generator
    ) -> Prediction:
        steps = self.embed(tokens[:, None], actions[:, None])
        hidden = self.summarise(steps, self.perceive(steps), memory)[:, 0]  # (B, N, D)
        # Agents that describe the same unit share a random number, and so imagine the same fate
        # for it. Each agent's own distribution is unchanged.
        luck = torch.rand(tokens.shape, generator=generator, device=tokens.device)
        luck = luck.flatten(1)[:, self.subjects]
        next_tokens = self.token_head.sample(
            hidden.flatten(0, 1), tokens.flatten(0, 1), self.tokenizer.words, luck.flatten(0, 1)
        ).view_as(tokens)
        avail_logits = self._avail_logits(hidden, next_tokens)
        outcome = self.outcome_trunk(hidden)
        return Prediction(
            tokens=next_tokens,
            avail_actions=avail_logits >= avail_logits.amax(-1, keepdim=True).clamp(max=0),
            reward=self.reward_head(outcome).mean(-1),
            continuation=self.discount_head(outcome).float().sigmoid().mean((1, 2)),
        )

    def _avail_logits(self, hidden: Tensor, next_tokens: Tensor) -> Tensor:
        """(..., D), (..., K) -> (..., A). It reads the drawn tokens, so masks agree with them."""
        next_obs = squash(self.tokenizer.decode(next_tokens))
        logits = self.avail_head(torch.cat([hidden, next_obs], -1))
        return (logits + 10 * self.avail_shortcut(next_obs)).float()
