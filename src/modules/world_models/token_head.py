"""From transformer outputs to the next tokens.

Logits are (k, B, V). The piece axis leads because each piece is scored against its own codebook.
"""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from ...utils.randomness import quantile_index
from ..layers import mlp
from .pieces import Pieces

EVERY_PIECE = slice(None)


class Vocabulary(nn.Module):
    """With `use_values`, a token's embedding also follows its word, so near words start alike."""

    codebook_of: Tensor  # (K,)

    def __init__(self, pieces: Pieces, n_words: int, token_width: int, use_values: bool) -> None:
        super().__init__()
        n_codebooks, self.piece_width = len(pieces.blocks), pieces.width
        codebook_of = torch.tensor([piece.codebook for piece in pieces.each])
        self.register_buffer("codebook_of", codebook_of, persistent=False)
        self.by_number = nn.Parameter(0.1 * torch.randn(n_codebooks, n_words, token_width))
        shape = (n_codebooks, pieces.width, token_width)
        self.by_value = nn.Parameter(torch.randn(shape)) if use_values else None

    def forward(self, tokens: Tensor, words: Tensor, block: slice = EVERY_PIECE) -> Tensor:
        """The tokens of the pieces in `block`, (..., k) -> (..., k, G)"""
        table = self.by_number if self.by_value is None else self.by_number + words @ self.by_value
        return F.embedding(tokens + self.codebook_of[block] * words.shape[1], table.flatten(0, 1))


class PlainScorer(nn.Module):
    """A free logit for every word."""

    def __init__(self, vocabulary: Vocabulary, n_features: int) -> None:
        super().__init__()
        _, n_words, token_width = vocabulary.by_number.shape
        self.network = mlp(n_features, token_width, n_words)

    def forward(
        self, features: list[Tensor], tokens: Tensor, words: Tensor, block: slice
    ) -> Tensor:
        """For the k pieces of `block`: each (B, k, F), the current tokens (B, k) -> (k, B, V)"""
        return self.network(torch.cat(features, -1)).float().transpose(0, 1)


class NearWordScorer(nn.Module):
    """A logit is a free term, a bonus for staying the same, and a Gaussian term around the current
    word plus a predicted shift.

    The last lets "one step east" be learnt once and not once per word. Word 0 is exempt from it,
    since a unit can vanish from anywhere.
    """

    def __init__(self, vocabulary: Vocabulary, n_features: int) -> None:
        super().__init__()
        self.vocabulary, token_width = vocabulary, vocabulary.by_number.shape[-1]
        self.output_sizes = [token_width, vocabulary.piece_width, vocabulary.piece_width, 1]
        self.network = mlp(n_features + token_width, 2 * token_width, sum(self.output_sizes))
        self.word_keys = nn.Parameter(torch.zeros_like(vocabulary.by_number))

    def forward(
        self, features: list[Tensor], tokens: Tensor, words: Tensor, block: slice
    ) -> Tensor:
        codebooks = self.vocabulary.codebook_of[block]
        inputs = torch.cat([features[0], self.vocabulary(tokens, words, block), *features[1:]], -1)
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


def make_word_scorer(vocabulary: Vocabulary, n_features: int, use_values: bool) -> nn.Module:
    return (NearWordScorer if use_values else PlainScorer)(vocabulary, n_features)


def word_losses(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy: (K, B, V), (B, K) -> (B, K)"""
    losses = F.cross_entropy(logits.flatten(0, 1), targets.T.flatten(), reduction="none")
    return losses.view(-1, len(targets)).T


def word_rankings(words: Tensor) -> Tensor:
    """By size and with word 0 first, so equal luck means a like word in any codebook: (C, V)."""
    return F.pad(words[:, 1:].sum(-1).argsort(stable=True) + 1, (1, 0))


def draw_words(logits: Tensor, ranking: Tensor, luck: Tensor) -> Tensor:
    """(k, B, V), their codebook's ranking (V,), and uniform numbers (B, k) -> (B, k)"""
    weights = logits.gather(-1, ranking.expand_as(logits)).softmax(-1)
    return ranking[quantile_index(weights, luck.T[..., None])[..., 0].T]
