import pytest
import torch
from torch.testing import assert_close

from mact.modules.world_models.perceiver import Perceiver
from mact.modules.world_models.transformer import CausalTransformer, drop


@pytest.mark.parametrize("chunks", [[1] * 6, [3, 1, 2]])
def test_the_cache_gives_the_same_outputs_however_positions_are_fed(chunks):
    transformer, inputs = CausalTransformer(8, 2, 2, 6, ratio=2, dropout=0), torch.randn(3, 6, 8)
    cache = transformer.empty_cache(3, 6)
    with torch.no_grad():
        cached = torch.cat([transformer(chunk, cache) for chunk in inputs.split(chunks, 1)], 1)
        assert_close(cached, transformer(inputs))
        with pytest.raises(ValueError, match="only 6 positions"):
            transformer(inputs[:, :1], cache)


def test_the_perceiver_tells_agents_and_slots_apart():
    perceiver, slots = Perceiver(2, 3, width=4, n_heads=2, n_layers=1), torch.randn(1, 1, 2, 3, 4)
    context = perceiver(slots)
    assert not torch.allclose(context, perceiver(slots.flip(2)), atol=1e-4)
    assert not torch.allclose(context, perceiver(slots.flip(3)), atol=1e-4)


def test_folded_keys_are_ordinary_cross_attention():
    perceiver, slots = Perceiver(2, 3, width=4, n_heads=2, n_layers=1), torch.randn(1, 1, 2, 3, 4)
    inputs = (slots[0, 0] + perceiver.agent_embedding + perceiver.slot_embedding).flatten(0, 1)
    heads = [
        (perceiver.queries @ (inputs @ key_projection).T / 2).softmax(-1) @ inputs
        for key_projection in perceiver.fold_keys.weight.split(4)
    ]
    attended = perceiver.queries + perceiver.values(torch.cat(heads, -1))
    assert_close(perceiver(slots)[0, 0], attended + perceiver.feed_forward(attended))


def test_sequences_taken_in_groups_give_the_same_outputs(monkeypatch):
    network, inputs = CausalTransformer(8, 2, 2, 6, ratio=2, dropout=0), torch.randn(5, 6, 8)
    whole = network(inputs)
    monkeypatch.setattr("mact.modules.world_models.transformer.CPU_GROUP_SIZE", 100)
    assert_close(network(inputs), whole)


@pytest.mark.parametrize("share", [0.1, 0.5, 0.9])
def test_dropout_zeroes_its_share_and_keeps_the_mean(share):
    torch.manual_seed(0)
    dropped = drop(torch.ones(33_333, 3), share)
    assert_close(dropped.unique(), torch.tensor([0, 1 / (1 - share)]))
    assert_close((dropped == 0).float().mean(0), torch.full((3,), share), atol=0.01, rtol=0)


def test_a_bfloat16_rollout_follows_the_latest_weights():
    torch.manual_seed(0)
    network, inputs = CausalTransformer(16, 2, 2, 6, ratio=2, dropout=0), torch.randn(3, 6, 16)
    for _ in range(2):
        with torch.no_grad(), torch.autocast("cpu", torch.bfloat16):
            network.blocks[1].attention_output.weight.neg_()
            cache = network.empty_cache(3, 6)
            cached = torch.cat([network(chunk, cache) for chunk in inputs.split([1, 3, 2], 1)], 1)
        assert_close(cached.float(), network(inputs), atol=0.06, rtol=0)
