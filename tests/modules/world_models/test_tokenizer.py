import pytest
import torch
from support import SMALL_LAYOUT, generator, make_args
from torch.testing import assert_close

from mact.components.entity_layout import EntityLayout
from mact.modules.world_models.pieces import OWN, Pieces
from mact.modules.world_models.token.vocabulary import draw_word, word_rankings
from mact.modules.world_models.tokenizer import VQTokenizer


def trained_on(obs, layout, updates=60, width=2):
    tokenizer, random = (
        VQTokenizer(layout, make_args(f"piece_width={width}", "codebook_decay=0.5")),
        generator(),
    )
    optimiser = torch.optim.Adam(tokenizer.parameters(), 1e-4)
    for _ in range(updates):
        optimiser.zero_grad()
        tokenizer.losses(obs, random).total.backward()
        optimiser.step()
    return tokenizer


def test_pieces_follow_entities_and_share_codebooks_within_a_kind():
    pieces = Pieces.cut(SMALL_LAYOUT, width=2)
    assert pieces.each == (
        ((0, 1), OWN, 0),
        ((12,), OWN, 1),
        ((2, 3), 0, 2),
        ((5, 6), 1, 2),
        ((4,), 0, 3),
        ((7,), 1, 3),
        ((8, 9), 2, 4),
        ((10, 11), 3, 4),
    )
    assert [(b.start, b.stop) for b in pieces.blocks] == [(0, 1), (1, 2), (2, 4), (4, 6), (6, 8)]


@pytest.mark.parametrize("layout", [SMALL_LAYOUT, EntityLayout.flat(13, 3, 4)])
@pytest.mark.parametrize("width", [1, 2])
def test_few_distinct_values_are_recovered_at_any_scale(layout, width):
    obs = torch.tensor([-20, 0.3, 0.4])[torch.randint(3, (200, 13))]
    tokenizer = trained_on(obs, layout, width=width)
    assert_close(tokenizer.decode(tokenizer.encode(obs)), obs, atol=0.02, rtol=0.02)


def test_a_single_feature_takes_the_nearest_word():
    obs = torch.rand(100, 13)
    tokenizer = trained_on(obs, EntityLayout.flat(13, 3, 4), updates=5, width=1)
    nearest = (obs[..., None] - tokenizer.words[:, 1:, 0]).abs().amin(-1)
    assert_close((tokenizer.decode(tokenizer.encode(obs)) - obs).abs(), nearest)
    assert nearest.mean() < 0.05


def test_a_loaded_tokenizer_searches_the_words_that_it_loaded():
    obs = torch.rand(100, 13)
    saved, loaded = (trained_on(scale * obs, SMALL_LAYOUT, updates=5, width=1) for scale in (1, -1))
    assert not torch.equal(loaded.encode(obs), saved.encode(obs))
    loaded.load_state_dict(saved.state_dict())
    assert torch.equal(loaded.encode(obs), saved.encode(obs))


@pytest.mark.parametrize("width", [1, 2])
def test_tokens_do_not_depend_on_the_world_models_precision(width):
    obs = torch.rand(100, 13)
    tokenizer = trained_on(obs, SMALL_LAYOUT, updates=5, width=width)
    with torch.autocast("cpu", torch.bfloat16):
        rough = tokenizer.encode(obs)
    assert torch.equal(rough, tokenizer.encode(obs))


def test_what_is_absent_decodes_to_exact_zeros():
    obs = torch.rand(100, 13)
    tokenizer = trained_on(obs, SMALL_LAYOUT, updates=5)
    obs[:, 2:5] = 0
    decoded = tokenizer.decode(tokenizer.encode(obs))
    assert not decoded[:, 2:5].any()
    assert decoded[:, 5:].all()


def test_one_entity_changes_only_its_own_tokens():
    obs = torch.rand(100, 13)
    tokenizer = trained_on(obs, SMALL_LAYOUT, updates=5)
    moved = obs.clone()
    moved[:, 5:8] = torch.rand(100, 3)
    changed = (tokenizer.encode(obs) != tokenizer.encode(moved)).any(0)
    assert changed.nonzero().flatten().tolist() == [3, 5]


def test_reconstruction_reaches_the_encoder_through_the_quantiser():
    tokenizer = VQTokenizer(SMALL_LAYOUT, make_args("commitment_coef=0"))
    tokenizer.losses(torch.rand(100, 13), generator()).total.backward()
    assert tokenizer.encoder[-1].weight.grad.any()


def test_pieces_about_one_unit_have_one_subject_whoever_observes_it():
    subjects = Pieces.cut(SMALL_LAYOUT, width=2).subjects()
    assert subjects == [
        [0, 1, 2, 3, 4, 5, 6, 7],  # itself, the two enemies twice, agents 1 and 2
        [6, 8, 2, 3, 4, 5, 0, 7],
        [7, 9, 2, 3, 4, 5, 0, 6],
    ]


def test_luck_draws_words_in_order_of_size_and_in_proportion():
    (ranking,) = word_rankings(torch.tensor([[[0.0], [0.9], [-0.5], [0.2]]]))
    logits = torch.tensor([0.1, 0.2, 0.3, 0.4]).log().expand(10, -1)
    drawn = draw_word(logits, ranking, torch.linspace(0.05, 0.95, 10)[:, None])
    assert drawn.flatten().tolist() == [0, 2, 2, 2, 3, 3, 3, 3, 1, 1]
