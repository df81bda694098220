"""The vector-quantised autoencoder of equation 1. Tokenizers are built as `(layout, args)`."""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Annotated, cast

import torch
import torch.nn.functional as F
from pydantic import Field, NonNegativeFloat, PositiveInt, ValidationInfo, field_validator
from torch import Tensor, nn

from ...components.entity_layout import EntityLayout
from ...utils.maths import squashed_columns, unsquash
from ...utils.randomness import sample_index
from ...utils.settings import Fraction, Settings
from ..nn.layers import mlp
from .interface import Losses, Tokenizer
from .pieces import Pieces

UNUSED_BELOW = 0.02  # a code's running count of matches per update, under which it is recycled
WORTH_A_CODE = 2e-5  # the squared error above which a piece may take a recycled code


class TokenizerSettings(Settings):
    n_tokens: PositiveInt | None
    piece_width: PositiveInt | None
    code_width: PositiveInt | None
    codebook_size: Annotated[int, Field(ge=2)]
    tokenizer_width: PositiveInt
    codebook_decay: Fraction
    commitment_coef: NonNegativeFloat

    @field_validator("piece_width")
    @classmethod
    def _one_way_to_cut(cls, width: int | None, info: ValidationInfo) -> int | None:
        if (width is None) == (info.data.get("n_tokens") is None):
            raise ValueError("exactly one of it and n_tokens must be null")
        return width


class Line(nn.Module):
    """Codebooks of single numbers, in order: a binary search replaces a product with every code."""

    borders: Tensor  # (K, V - 1): halfway between neighbours
    order: Tensor  # (K, V)

    def __init__(self, codes: Tensor, codebook_of: Tensor) -> None:
        """(codebooks, V) and (K,)"""
        super().__init__()
        ordered, order = codes.sort(stable=True)
        borders = (ordered[:, 1:] + ordered[:, :-1]) / 2
        self.register_buffer("borders", borders[codebook_of], persistent=False)
        self.register_buffer("order", order[codebook_of], persistent=False)

    def nearest(self, values: Tensor) -> Tensor:
        """(B, K) -> the same."""
        return self.order.gather(1, torch.searchsorted(self.borders, values.T.contiguous())).T


class VQTokenizer(Tokenizer):
    """Encoder, moving-average codebooks and decoder, applied to each piece on its own.

    Encoder and decoder are residual and start as the identity, so tokens are usable after a few
    updates. Token 0 is kept for a piece of zeros: what is dead or unseen decodes exactly.
    """

    settings_type = TokenizerSettings
    columns: Tensor  # (K, W): each piece's columns, padded with the index O
    column_places: Tensor  # (O,): where each column lies among the K * W
    codebook_of: Tensor  # (K,)
    codes: Tensor  # (codebooks, V - 1, code width): the encoder-side vectors of tokens 1 to V - 1
    usage: Tensor  # (codebooks, V - 1)

    def __init__(self, layout: EntityLayout, args: SimpleNamespace) -> None:
        super().__init__()
        self.settings = settings = TokenizerSettings.from_args(args)
        self.pieces = pieces = (
            Pieces.cut(layout, settings.piece_width)
            if settings.piece_width
            else Pieces.split(layout, cast(int, settings.n_tokens))
        )
        self.code_width = code_width = max(settings.code_width or 0, pieces.width)
        padding = (layout.obs_size,) * pieces.width
        columns = torch.tensor([(piece.columns + padding)[: pieces.width] for piece in pieces.each])
        self.register_buffer("columns", columns, persistent=False)
        places = columns.flatten().argsort()[: layout.obs_size]
        self.register_buffer("column_places", places, persistent=False)
        codebook_of = torch.tensor([piece.codebook for piece in pieces.each])
        self.register_buffer("codebook_of", codebook_of, persistent=False)

        shape = (len(pieces.blocks), settings.codebook_size - 1)
        self.register_buffer("codes", torch.zeros(*shape, code_width))
        self.register_buffer("usage", torch.zeros(shape))
        self.encoder = mlp(pieces.width, settings.tokenizer_width, code_width, start_at_zero=True)
        self.decoder = mlp(code_width, settings.tokenizer_width, pieces.width, start_at_zero=True)
        self.register_buffer("words", self._decode_codes())
        if pieces.width == 1:
            self.word_line = Line(self.words[:, 1:, 0], codebook_of)
        self.register_load_state_dict_post_hook(VQTokenizer._lay_out_words)

    @torch.no_grad()
    def encode(self, obs: Tensor) -> Tensor:
        pieces = self._cut(obs.reshape(-1, obs.shape[-1]))
        if self.pieces.width == 1:  # the best word for a number is the nearest: no encoder needed
            nearest = self.word_line.nearest(pieces[..., 0])
        else:
            # bfloat16 confuses near codes: the world model would learn other tokens than are seen.
            with torch.autocast(obs.device.type, enabled=False):
                nearest = self._nearest(self._to_latents(pieces), self.codes)
        present = pieces.abs().sum(-1).sign().long()
        return ((nearest + 1) * present).reshape(*obs.shape[:-1], -1)

    def decode(self, tokens: Tensor) -> Tensor:
        words = self.words.mT[self.codebook_of]  # (K, W, V)
        by_piece = tokens.flatten(0, -2).T[:, None].expand(-1, self.pieces.width, -1)
        columns = words.gather(-1, by_piece).flatten(0, 1).index_select(0, self.column_places)
        return unsquash(columns.T.contiguous()).view(*tokens.shape[:-1], -1)

    def losses(self, obs: Tensor, generator: torch.Generator) -> Losses:
        pieces = self._cut(obs)  # (B, K, W)
        present = pieces.any(-1)
        latents = self._to_latents(pieces)
        self._update_codebooks(latents.detach(), present, generator)
        codes = self.codes[self.codebook_of, self._nearest(latents.detach(), self.codes)]
        straight_through = latents + (codes - latents).detach()
        decoded = self._to_pieces(straight_through)
        reconstruction = ((decoded - pieces) * present[..., None]).square().mean()
        commitment = ((latents - codes) * present[..., None]).square().mean()
        total = reconstruction + self.settings.commitment_coef * commitment
        use = (self.usage >= UNUSED_BELOW).float().mean()
        return Losses(total, {"tokenizer_loss": total, "codebook_use": use})

    def _cut(self, obs: Tensor) -> Tensor:
        """(B, O) -> (B, K, W), stored with B last."""
        return squashed_columns(obs, self.columns).movedim(-1, 0)

    def _to_latents(self, pieces: Tensor) -> Tensor:
        return F.pad(pieces, (0, self.code_width - self.pieces.width)) + self.encoder(pieces)

    def _to_pieces(self, latents: Tensor) -> Tensor:
        return latents[..., : self.pieces.width] + self.decoder(latents)

    def _nearest(self, latents: Tensor, codes: Tensor) -> Tensor:
        """(B, K, W), (codebooks, V - 1, W) -> (B, K)"""
        if codes.shape[-1] == 1:
            return Line(codes[..., 0], self.codebook_of).nearest(latents[..., 0])
        codes = codes[self.codebook_of].mT  # (K, W, V - 1)
        half_norms = codes.square().sum(1, keepdim=True) / 2
        closeness = torch.baddbmm(-half_norms, latents.transpose(0, 1), codes)
        return closeness.max(-1).indices.T

    @torch.no_grad()
    def _decode_codes(self) -> Tensor:
        return F.pad(self._to_pieces(self.codes), (0, 0, 1, 0))

    @torch.no_grad()
    def _update_codebooks(
        self, latents: Tensor, present: Tensor, generator: torch.Generator
    ) -> None:
        """Move codes towards their pieces, and unused codes onto pieces that are served badly."""
        nearest = self._nearest(latents, self.codes)
        decay = self.settings.codebook_decay
        for codes, usage, block in zip(self.codes, self.usage, self.pieces.blocks, strict=True):
            points, matches = latents[:, block].flatten(0, 1), nearest[:, block].flatten()
            weights = present[:, block].flatten().float()
            offsets = (points - codes[matches]) * weights[:, None]
            usage.mul_(decay).index_add_(0, matches, weights, alpha=1 - decay)
            codes.index_add_(0, matches, offsets * (1 - decay) / (usage[matches, None] + 1e-8))

            errors = offsets.square().sum(-1)
            candidates = sample_index(errors, generator, count=len(codes))
            recycled = (usage < UNUSED_BELOW) & (errors[candidates] > WORTH_A_CODE)
            codes.copy_(torch.where(recycled[:, None], points[candidates], codes))
            usage.masked_fill_(recycled, 2 * UNUSED_BELOW)
        self.words.copy_(self._decode_codes())
        self._lay_out_words()

    def _lay_out_words(self, *_: object) -> None:
        """In place, since CUDA graphs hold on to the memory."""
        if self.pieces.width == 1:
            line = Line(self.words[:, 1:, 0], self.codebook_of)
            self.word_line.borders.copy_(line.borders)
            self.word_line.order.copy_(line.order)


REGISTRY: dict[str, Callable[[EntityLayout, SimpleNamespace], Tokenizer]] = {"vq": VQTokenizer}
