"""The world model as in the paper's section 3: K + 2 transformer positions per step."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ..layers import mlp
from ..views import View
from .transformer import KeyValueCache
from .vocabulary import Vocabulary, draw_word, word_rankings
from .world_model import Embedded, MACTWorldModel


class TokenWorldModel(MACTWorldModel):
    """A step is [x_1 .. x_K, action, e]. The output at e is h_t, which predicts the next x_1.

    The output at each x_k predicts x_(k+1), so drawing a step takes K passes.
    """

    targeted: Tensor  # (N, A, K): 1 where the agent's action aims at the token's entity
    subjects: Tensor  # (N, K): equal where tokens describe the same part of the same unit

    def build_layout(self) -> None:
        settings, pieces = self.settings, self.tokenizer.pieces
        width, token_width = settings.transformer_width, settings.token_width
        self.n_tokens, self.step_size = len(pieces), len(pieces) + 2
        entity = torch.tensor([piece.entity for piece in pieces.each])
        targeted = torch.tensor(pieces.layout.action_targets)[..., None] == entity
        self.register_buffer("targeted", targeted.float(), persistent=False)
        self.register_buffer("subjects", torch.tensor(pieces.subjects()), persistent=False)
        n_words = self.tokenizer.words.shape[1]
        self.vocabulary = Vocabulary(pieces, n_words, token_width)
        self.widen = nn.Linear(token_width, width) if token_width != width else nn.Identity()
        self.action_embedding = nn.Embedding(pieces.layout.n_actions, width)
        nn.init.normal_(self.action_embedding.weight, std=0.5)
        self.widen_target = nn.Linear(token_width, width) if pieces.layout.n_entities else None
        self.build_attention(n_slots=self.n_tokens + 1)
        self.scorer = mlp(width, token_width, n_words)

    def n_positions(self, n_steps: int) -> int:
        return n_steps * self.step_size + self.n_tokens - 1

    def embed(self, views: View, actions: Tensor) -> Embedded:
        embedded = self.vocabulary(views.tokens)
        action = self.action_embedding(actions)
        if self.widen_target:
            agents = torch.arange(actions.shape[-1], device=actions.device)
            target = (self.targeted[agents, actions, :, None] * embedded).sum(-2)
            action = action + self.widen_target(target)
        return Embedded(torch.cat([self.widen(embedded), action.unsqueeze(-2)], -2))

    def summarise(
        self, slots: Tensor, context: Tensor, cache: KeyValueCache | None = None
    ) -> Tensor:
        already_read = cache.length % self.step_size if cache else 0  # while they were drawn
        outputs = self.transformer(self._sequence(slots, context)[:, already_read:], cache)
        hidden = outputs[:, self.step_size - 1 - already_read :: self.step_size]
        return hidden.unflatten(0, (len(slots), -1)).transpose(1, 2)

    def score(self, steps: Embedded, context: Tensor, views: View) -> tuple[Tensor, Tensor, Tensor]:
        slots, following = steps.slots, views.tokens[:, 1:]
        last = self.widen(self.vocabulary(following[:, -1]))[..., :-1, :].flatten(0, 1)
        outputs = self.transformer(torch.cat([self._sequence(slots, context), last], 1))
        # From each e on, K outputs predict the next step's tokens and two predict nothing.
        outputs = F.pad(outputs[:, self.step_size - 1 :], (0, 0, 0, 2))
        outputs = outputs.unflatten(1, (-1, self.step_size))[:, :, : self.n_tokens]
        outputs = outputs.unflatten(0, (len(slots), -1)).transpose(1, 2)  # (B, T, N, K, D)
        logits = self.scorer(outputs.flatten(0, 3)).float()
        losses = F.cross_entropy(logits, following.flatten(), reduction="none")
        return outputs[..., 0, :], outputs[..., 0, :], losses.view(following.shape).mean(-1)

    def draw(
        self,
        memory: KeyValueCache,
        step: Embedded,
        hidden: Tensor,
        view: View,
        generator: torch.Generator,
    ) -> tuple[Tensor, Tensor]:
        # Agents that describe the same unit share a random number, and so imagine the same fate
        # for it. Each agent's own distribution is unchanged.
        luck = torch.rand(view.tokens.shape, generator=generator, device=hidden.device)
        luck = luck.flatten(1)[:, self.subjects].flatten(0, 1)
        rankings = word_rankings(self.tokenizer.words)[self.vocabulary.codebook_of]
        outputs, drawn = hidden.flatten(0, 1)[:, None], []
        for k in range(self.n_tokens):
            piece = slice(k, k + 1)
            drawn.append(draw_word(self.scorer(outputs[:, 0]), rankings[k], luck[:, piece]))
            if k < self.n_tokens - 1:  # the last is read with the action and e that follow it
                embedded = self.widen(self.vocabulary(drawn[-1], piece))
                outputs = self.transformer(embedded, memory)
        return torch.cat(drawn, 1).view_as(view.tokens), hidden

    def _sequence(self, slots: Tensor, context: Tensor) -> Tensor:
        """(B, T, N, K + 1, D), (B, T, N, D) -> (B * N, T * (K + 2), D)"""
        steps = torch.cat([slots, context.unsqueeze(-2)], -2)
        return steps.transpose(1, 2).flatten(2, 3).flatten(0, 1)
