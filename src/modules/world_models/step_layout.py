"""The world model at one transformer position per step."""

import torch
from torch import Tensor, nn

from ..layers import mlp
from .token_head import TokenHead
from .transformer import KeyValueCache
from .world_model import MACTWorldModel


class StepWorldModel(MACTWorldModel):
    """An agent's K tokens, its action and e_t make one vector. A small head draws the next K."""

    def build_layout(self) -> None:
        settings, pieces = self.settings, self.tokenizer.pieces
        width = settings.transformer_width
        self.merge_tokens = nn.Linear((len(pieces) + 1) * settings.token_width, width)
        self.action_embedding = nn.Embedding(pieces.layout.n_actions, width)
        nn.init.normal_(self.action_embedding.weight, std=0.5)
        self.step_encoder = nn.Sequential(nn.LayerNorm(width), mlp(width, width, width))
        self.build_attention(n_slots=1)
        self.token_head = TokenHead(pieces, self.vocabulary, width, settings.use_word_values)

    def n_positions(self, n_steps: int) -> int:
        return n_steps

    def embed(self, tokens: Tensor, actions: Tensor) -> Tensor:
        embedded = self.vocabulary(tokens, self.tokenizer.words)
        parts = [embedded.flatten(-2), self.target_of(actions, embedded)]
        merged = self.merge_tokens(torch.cat(parts, -1)) + self.action_embedding(actions)
        return (merged + self.step_encoder(merged)).unsqueeze(-2)

    def summarise(
        self, slots: Tensor, context: Tensor, cache: KeyValueCache | None = None
    ) -> Tensor:
        inputs = (slots.squeeze(-2) + context).transpose(1, 2)
        return self.transformer(inputs.flatten(0, 1), cache).view_as(inputs).transpose(1, 2)

    def score(self, slots: Tensor, context: Tensor, tokens: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.summarise(slots, context).contiguous()
        now, following = tokens[:, :-1], tokens[:, 1:]
        losses = self.token_head.loss(
            hidden.flatten(0, 2), now.flatten(0, 2), following.flatten(0, 2), self.tokenizer.words
        )
        return hidden, losses.reshape(now.shape)

    def draw(self, memory: KeyValueCache, hidden: Tensor, tokens: Tensor, luck: Tensor) -> Tensor:
        return self.token_head.sample(hidden, tokens, self.tokenizer.words, luck)
