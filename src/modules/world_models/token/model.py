"""The world model of the paper's section 3. `losses` goes through equations 1 to 7 in order."""

from types import SimpleNamespace

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ....utils.maths import masked_mean
from ...nn.layers import STRONG_EMBEDDING, mlp
from ...nn.transformer import KeyValueCache, compile_each
from ..extra_losses import ExtraLosses
from ..heads import AvailabilityHead, OutcomeHead, rename_format_2_heads
from ..interface import AgentView, Losses, Prediction, Segments, Tokenizer, WorldModel
from ..settings import WorldModelSettings
from .vocabulary import Vocabulary, draw_word, word_rankings

# Keys and values held at once on a CPU. Larger batches of rollouts are hardly faster there.
CPU_CACHE_SIZE = 2**28


class TokenWorldModel(WorldModel):
    """A step is [x_1 .. x_K, action, e]. The output at e is h, which predicts the next x_1.

    The output at each x_k predicts x_(k+1), so drawing a step takes K passes.
    """

    settings_type = WorldModelSettings
    tokenizer: Tokenizer
    targeted: Tensor  # (N, A, K): 1 where the agent's action aims at the token's entity
    subjects: Tensor  # (N, K): equal where tokens describe the same part of the same unit

    def __init__(self, tokenizer: Tokenizer, args: SimpleNamespace) -> None:
        super().__init__()
        self.settings = settings = WorldModelSettings.from_args(args)
        vars(self)["tokenizer"] = tokenizer  # the controller's, and so not among our modules
        self.context_steps, self.segment_length = settings.steps_read, settings.steps_trained
        pieces, layout, n_words = tokenizer.pieces, tokenizer.layout, tokenizer.words.shape[1]
        width, token_width = settings.transformer_width, settings.token_width
        self.n_tokens, self.step_size = len(pieces), len(pieces) + 2
        entity = torch.tensor([piece.entity for piece in pieces.each])
        targeted = torch.tensor(layout.action_targets)[..., None] == entity
        self.register_buffer("targeted", targeted.float(), persistent=False)
        self.register_buffer("subjects", torch.tensor(pieces.subjects()), persistent=False)

        self.vocabulary = Vocabulary(pieces, n_words, token_width)
        self.widen = nn.Linear(token_width, width) if token_width != width else nn.Identity()
        self.action_embedding = nn.Embedding(layout.n_actions, width)
        nn.init.normal_(self.action_embedding.weight, std=STRONG_EMBEDDING)
        self.widen_target = (
            nn.Linear(token_width, width)
            if layout.n_entities and layout.action_parts == 1
            else None
        )
        self.perceiver = settings.build_perceiver(layout.n_agents, self.n_tokens + 1)
        self.transformer = settings.build_transformer(self.n_positions(self.segment_length))
        self.scorer = mlp(width, token_width, n_words)
        self.outcome_head = OutcomeHead(settings)
        self.availability_head = AvailabilityHead(layout, settings)
        self.cpc = settings.build_cpc(layout.n_actions)
        self.extra_losses = ExtraLosses(settings.extra_losses, layout, args)
        self.register_load_state_dict_pre_hook(rename_format_2_heads)

        if args.device == "cpu":
            positions = self.n_positions(self.context_steps + settings.horizon)
            cached = 2 * settings.transformer_layers * layout.n_agents * positions * width
            self.rollouts_at_once = max(1, CPU_CACHE_SIZE // cached)
        elif settings.compile_on_cuda:
            compile_each(self.perceiver, *self.transformer.blocks)

    def losses(self, segments: Segments, generator: torch.Generator) -> Losses:
        settings, actions = self.settings, segments.actions
        # Equation 1: each observation becomes K tokens x.
        views = AgentView.along(self.tokenizer, segments)
        now, following = views.at(slice(-1)), views.at(slice(1, None))

        # Equation 2: tokens and actions are embedded as U. Equation 3: the Perceiver makes e of it.
        slots = self.embed(now.tokens, actions)
        context = self.perceiver(slots)

        # Each agent's transformer reads its own steps, and gives h and the next tokens' logits.
        hidden, logits = self.predict(slots, context, following.tokens[:, -1])

        # Equation 4: the one-step losses.
        misses = F.cross_entropy(logits.flatten(0, 3), following.tokens.flatten(), reduction="none")
        misses = misses.view_as(following.tokens).mean(-1)
        stats = {"token_loss": masked_mean(misses, segments.went_on)}
        stats |= self.outcome_head.losses(hidden, segments)

        # Equations 5 and 6: h, e and the agent's next actions must pick out its later e.
        def perceive(augmented: AgentView) -> Tensor:
            return self.perceiver(self.embed(augmented.tokens, actions))

        if self.cpc:
            stats |= self.cpc.losses(
                hidden, context, perceive, now, segments, self.tokenizer, generator
            )

        # Equation 7: their sum, with the loss on the next action masks.
        stats["avail_loss"] = self.availability_head.loss(hidden, following.obs, segments)
        stats |= self.extra_losses(hidden, context, segments)
        return Losses(settings.total_loss(stats), stats)

    def embed(self, tokens: Tensor, actions: Tensor) -> Tensor:
        """(B, T, N, K), (B, T, N) -> (B, T, N, K + 1, D). An aimed action takes in its target."""
        embedded, layout = self.vocabulary(tokens), self.tokenizer.layout
        firsts = torch.arange(0, layout.n_actions, layout.n_choices, device=actions.device)
        parts = self.action_embedding(firsts + actions.reshape(*tokens.shape[:-1], len(firsts)))
        action = parts.sum(-2) * len(firsts) ** -0.5
        if self.widen_target:
            agents = torch.arange(actions.shape[-1], device=actions.device)
            target = (self.targeted[agents, actions, :, None] * embedded).sum(-2)
            action = action + self.widen_target(target)
        return torch.cat([self.widen(embedded), action.unsqueeze(-2)], -2)

    def predict(self, slots: Tensor, context: Tensor, last: Tensor) -> tuple[Tensor, Tensor]:
        """h (B, T, N, D), and logits of each next step's tokens (B, T, N, K, V).

        `last` is the tokens that follow the final step, (B, N, K).
        """
        ending = self.widen(self.vocabulary(last))[..., :-1, :].flatten(0, 1)
        outputs = self.transformer(torch.cat([self._sequence(slots, context), ending], 1))
        # From each e on, K outputs predict the next step's tokens and two predict nothing.
        outputs = F.pad(outputs[:, self.step_size - 1 :], (0, 0, 0, 2))
        outputs = outputs.unflatten(1, (-1, self.step_size))[:, :, : self.n_tokens]
        outputs = outputs.unflatten(0, (len(slots), -1)).transpose(1, 2)  # (B, T, N, K, D)
        logits = self.scorer(outputs.flatten(0, 3)).float().unflatten(0, outputs.shape[:-1])
        return outputs[..., 0, :], logits

    def start(self, views: AgentView, actions: Tensor) -> tuple[KeyValueCache, Tensor | None]:
        n_rollouts, n_steps, n_agents = views.clock.shape
        n_positions = self.n_positions(n_steps + self.settings.horizon)
        memory = self.transformer.empty_cache(n_rollouts * n_agents, n_positions)
        return memory, self._read(memory, views.tokens, actions) if n_steps else None

    def step(
        self, memory: KeyValueCache, view: AgentView, actions: Tensor, generator: torch.Generator
    ) -> Prediction:
        latents = self._read(memory, view.tokens[:, None], actions[:, None])
        hidden = latents[..., 0, :]
        following = view.then(self.tokenizer, actions, self._draw(memory, hidden, generator))
        avail_actions = self.availability_head(hidden, following.obs)
        reward, continuation = self.outcome_head(hidden)
        return Prediction(following, avail_actions, reward, continuation, latents)

    def n_positions(self, n_steps: int) -> int:
        """How long an agent's sequence is once `n_steps` have been taken."""
        return n_steps * self.step_size + self.n_tokens - 1

    def _read(self, memory: KeyValueCache, tokens: Tensor, actions: Tensor) -> Tensor:
        """Add steps to `memory`, and return the last one's h and e: (B, N, 2, D)."""
        slots = self.embed(tokens, actions)
        context = self.perceiver(slots)
        already_read = memory.length % self.step_size  # while they were drawn
        outputs = self.transformer(self._sequence(slots, context)[:, already_read:], memory)
        return torch.stack([outputs[:, -1].unflatten(0, (len(slots), -1)), context[:, -1]], 2)

    def _draw(self, memory: KeyValueCache, hidden: Tensor, generator: torch.Generator) -> Tensor:
        """h (B, N, D) -> the next tokens (B, N, K), one after another."""
        # Agents that describe the same unit share a random number, and so imagine the same fate
        # for it. Each agent's own distribution is unchanged.
        shape = (len(hidden), self.subjects.numel())
        uniform = torch.rand(shape, generator=generator, device=hidden.device)
        uniform = uniform[:, self.subjects].flatten(0, 1)
        rankings = word_rankings(self.tokenizer.words)[self.vocabulary.codebook_of]
        outputs, drawn = hidden.flatten(0, 1)[:, None], []
        for k in range(self.n_tokens):
            piece = slice(k, k + 1)
            drawn.append(draw_word(self.scorer(outputs[:, 0]), rankings[k], uniform[:, piece]))
            if k < self.n_tokens - 1:  # the last is read with the action and e that follow it
                outputs = self.transformer(self.widen(self.vocabulary(drawn[-1], piece)), memory)
        return torch.cat(drawn, 1).unflatten(0, hidden.shape[:2])

    def _sequence(self, slots: Tensor, context: Tensor) -> Tensor:
        """(B, T, N, K + 1, D), (B, T, N, D) -> (B * N, T * (K + 2), D)"""
        steps = torch.cat([slots, context.unsqueeze(-2)], -2)
        return steps.transpose(1, 2).flatten(2, 3).flatten(0, 1)
