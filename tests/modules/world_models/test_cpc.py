from math import e, log
from unittest.mock import patch

import pytest
import torch
from support import make_args
from torch import tensor

from mact.modules.world_models.cpc import (
    ActionConditionedCPC,
    CPCSettings,
    info_nce,
    offset_weights,
)

QUERIES = tensor([[[1.0, 0], [0, 1], [5, 5]]])
KEYS = tensor([[[2.0, 3], [0, 1], [9, 9]]])


def make_cpc(*updates):
    return ActionConditionedCPC(CPCSettings.from_args(make_args(*updates)), width=4, n_actions=3)


def make_inputs():
    hidden, context, positives = torch.randn(3, 2, 4, 3, 4)  # each (B, T, N, D)
    alive = torch.ones(2, 4, 3, dtype=torch.bool)
    return [hidden, context, positives, torch.randint(3, (2, 4, 3)), alive]


def test_offset_weights():
    assert offset_weights(3, 0.5) == pytest.approx([4 / 7, 2 / 7, 1 / 7])
    assert offset_weights(2, 0) == [1, 0]


def test_info_nce_leaves_out_invalid_pairs():
    # Query 0 scores the keys (2, 0) and query 1 scores them (3, 1): one right, one wrong.
    loss, accuracy = info_nce(QUERIES, KEYS, tensor([[True, True, False]]), candidates=10)
    assert loss.item() == pytest.approx((log(1 + e**-2) + log(1 + e**2)) / 2)
    assert accuracy == 0.5


def test_capped_info_nce_compares_within_groups():
    # Groups {0, 2} and {1}: query 0 scores (2, 9), query 2 scores (25, 90), query 1 has no rival.
    loss, accuracy = info_nce(QUERIES, KEYS, tensor([[True] * 3]), candidates=2)
    assert loss.item() == pytest.approx((log(1 + e**7) + 0 + 0) / 3)
    assert accuracy.item() == pytest.approx(2 / 3)


def project(network, offset, inputs):
    hidden = torch.nn.functional.elu(inputs @ network.hidden[offset] + network.hidden_bias[offset])
    return (hidden @ network.output[offset] + network.output_bias[offset])[0]


def test_offset_k_pairs_step_t_with_its_next_k_actions_and_step_t_plus_k():
    cpc, inputs = make_cpc(), make_inputs()
    hidden, context, positives, actions, alive = inputs
    for weights in cpc.parameters():
        torch.nn.init.normal_(weights, std=0.2)
    with patch("mact.modules.world_models.cpc.info_nce", wraps=info_nce) as contrast:
        cpc(*inputs)
    queries, keys = (part[2].unflatten(0, alive.shape) for part in contrast.call_args.args[:2])
    window = [*torch.eye(3)[actions[0, 1:3, 2]], torch.zeros(3)]
    read = torch.cat([hidden[0, 1, 2], context[0, 1, 2], *window])
    torch.testing.assert_close(queries[0, 1, 2], project(cpc.predictors, 2, read))
    torch.testing.assert_close(keys[0, 1, 2], project(cpc.projectors, 2, positives[0, 3, 2]))


def test_offsets_count_only_pairs_inside_the_segment_and_are_weighted():
    # With equal logits, offset k's loss is the log of its number of pairs: B * (T - k) * N.
    cpc = make_cpc("lambda_cpc=0.5")
    torch.nn.init.zeros_(cpc.predictors.output)
    assert cpc(*make_inputs())[0].item() == pytest.approx((4 * log(24) + 2 * log(18) + log(12)) / 7)


def test_the_dead_are_neither_queries_nor_negatives():
    cpc, inputs = make_cpc(), make_inputs()
    inputs[4][0, 2:, 1] = False
    before = cpc(*inputs)[0]
    for features in inputs[:3]:
        features[0, 2:, 1] = 100
    assert cpc(*inputs)[0] == before
    inputs[2][0, 1, 1] = 100
    assert cpc(*inputs)[0] != before


@pytest.mark.parametrize(("mode", "tells_who_acted"), [("per_agent", True), ("team", False)])
def test_only_per_agent_mode_knows_who_took_which_action(mode, tells_who_acted):
    cpc, inputs = make_cpc(f"cpc_mode={mode}"), make_inputs()
    before = cpc(*inputs)[0]
    inputs[3] = inputs[3].flip(2)
    assert (cpc(*inputs)[0] != before) == tells_who_acted


def test_each_way_of_pooling_the_team_gives_its_own_loss():
    inputs, losses = make_inputs(), set()
    for pooling in ("mean", "sum", "max"):
        torch.manual_seed(0)
        losses.add(make_cpc("cpc_mode=team", f"action_agg={pooling}")(*inputs)[0].item())
    assert len(losses) == 3


@pytest.mark.parametrize("detach", [False, True])
def test_detached_keys_get_no_gradient(detach):
    inputs = make_inputs()
    positives = inputs[2].requires_grad_()
    make_cpc(f"detach_keys={detach}")(*inputs)[0].backward()
    assert (positives.grad is None) == detach
