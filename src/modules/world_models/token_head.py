"""The small autoregressive head that turns one transformer output into the next K tokens."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...utils.randomness import quantile_index
from ..layers import mlp
from .pieces import OWN, Pieces

EVERY_PIECE = slice(None)


class Vocabulary(nn.Module):
    """Embeds tokens by what they stand for as well as by number, so near words start out alike."""

    codebook_of: Tensor  # (K,)

    def __init__(self, pieces: Pieces, codebook_size: int, token_width: int) -> None:
        super().__init__()
        n_codebooks = len(pieces.blocks)
        codebook_of = torch.tensor([piece.codebook for piece in pieces.each])
        self.register_buffer("codebook_of", codebook_of, persistent=False)
        self.by_number = nn.Parameter(0.1 * torch.randn(n_codebooks, codebook_size, token_width))
        self.by_value = nn.Parameter(torch.randn(n_codebooks, pieces.width, token_width))

    def forward(self, tokens: Tensor, words: Tensor, block: slice = EVERY_PIECE) -> Tensor:
        """The tokens of the pieces in `block`, (..., k) -> (..., k, G)"""
        table = self.by_number + words @ self.by_value
        return F.embedding(tokens + self.codebook_of[block] * words.shape[1], table.flatten(0, 1))


class TokenHead(nn.Module):
    """Each token is drawn given the agent's own earlier tokens and those of the same entity.

    Entities do not wait for each other, so drawing takes one pass per codebook however many there
    are. Without an entity layout every piece is the agent's own, and this is the full chain.

    A word's logit is the sum of a free term, a bonus for staying the same, and a Gaussian term
    around the current word plus a predicted shift. The last lets "one step east" be learnt once
    and not once per word. Word 0 is exempt from it, since a unit can vanish from anywhere.
    """

    parents: Tensor  # (K, K): row k marks the new tokens that token k is conditioned on

    def __init__(self, pieces: Pieces, vocabulary: Vocabulary, width: int) -> None:
        super().__init__()
        self.vocabulary, self.blocks = vocabulary, pieces.blocks
        token_width = vocabulary.by_number.shape[-1]
        entity = torch.tensor([piece.entity for piece in pieces.each])
        related = (entity == OWN) | (entity == entity[:, None])
        self.register_buffer("parents", related.float().tril(-1), persistent=False)
        self.output_sizes = [token_width, pieces.width, pieces.width, 1]
        self.context = nn.Linear(width, len(pieces) * token_width)
        self.network = mlp(3 * token_width, 2 * token_width, sum(self.output_sizes))
        self.word_keys = nn.Parameter(torch.zeros_like(vocabulary.by_number))

    def loss(self, hidden: Tensor, tokens: Tensor, next_tokens: Tensor, words: Tensor) -> Tensor:
        """Cross-entropy with the true earlier tokens given: (B, D), (B, K), (B, K) -> (B, K)."""
        context = self.context(hidden).view(*tokens.shape, -1)
        earlier = self.parents @ self.vocabulary(next_tokens, words)
        logits = self._logits(context, tokens, earlier, words, EVERY_PIECE)
        losses = F.cross_entropy(logits.flatten(0, 1), next_tokens.T.flatten(), reduction="none")
        return losses.view(-1, len(tokens)).T

    def sample(self, hidden: Tensor, tokens: Tensor, words: Tensor, luck: Tensor) -> Tensor:
        """(B, D), (B, K) and uniform numbers (B, K) -> the next tokens, (B, K).

        Words are ranked by size, word 0 first, so equal luck means a like word in any codebook.
        """
        rankings = F.pad(words[:, 1:].sum(-1).argsort(stable=True) + 1, (1, 0))  # (codebooks, V)
        context = self.context(hidden).view(*tokens.shape, -1)
        next_tokens, drawn = torch.empty_like(tokens), torch.zeros_like(context)
        for block, ranking in zip(self.blocks, rankings, strict=True):
            earlier = self.parents[block] @ drawn
            logits = self._logits(context[:, block], tokens[:, block], earlier, words, block)
            weights = logits.gather(-1, ranking.expand_as(logits)).softmax(-1)
            ranks = quantile_index(weights, luck[:, block].T[..., None])
            next_tokens[:, block] = ranking[ranks[..., 0].T]
            drawn[:, block] = self.vocabulary(next_tokens[:, block], words, block)
        return next_tokens

    def _logits(
        self, context: Tensor, tokens: Tensor, earlier: Tensor, words: Tensor, block: slice
    ) -> Tensor:
        """For the k pieces of `block`: (B, k, G), (B, k), (B, k, G) -> (k, B, V).

        The piece axis leads because each piece is scored against its own codebook.
        """
        codebooks = self.vocabulary.codebook_of[block]
        inputs = torch.cat([context, self.vocabulary(tokens, words, block), earlier], -1)
        free, shift, sharpness, stay = self.network(inputs).float().split(self.output_sizes, -1)
        centre = words[codebooks, tokens] + 0.25 * shift
        precision = (2 + 2 * sharpness).clamp(max=8).exp()

        # -precision * (word - centre)², expanded so that one product scores every word.
        offset = (precision * centre.square()).sum(-1, keepdim=True)
        queries = torch.cat([free, 2 * precision * centre, -precision, -offset], -1)
        not_word_zero = F.pad(torch.ones_like(words[:, 1:, :1]), (0, 0, 1, 0))
        keys = torch.cat([4 * self.word_keys, words, words.square(), not_word_zero], -1)[codebooks]
        with torch.autocast(words.device.type, enabled=False):  # the expansion cancels large terms
            logits = queries.transpose(0, 1) @ keys.mT
        return logits.scatter_add_(-1, tokens.T[..., None], 4 * stay.transpose(0, 1))
