from copy import deepcopy

import pytest
import torch
from torch.testing import assert_close

from mact.modules.nn.layers import mlp
from mact.modules.nn.muon import Muon, orthogonalise
from mact.modules.nn.optimiser import Optimiser


@pytest.mark.parametrize("shape", [(5, 3), (3, 5)])
def test_directions_are_kept_and_their_sizes_evened_out(shape):
    left, _, right = torch.linalg.svd(torch.randn(2, *shape), full_matrices=False)
    result = orthogonalise(left * torch.tensor([30, 5, 1.0]) @ right)
    sizes = left.mT @ result @ right.mT
    assert_close(sizes, torch.eye(3).expand(2, 3, 3), atol=0.35, rtol=0)
    assert_close(sizes * (1 - torch.eye(3)), torch.zeros(2, 3, 3), atol=1e-3, rtol=0)


def descend(network, optimiser):
    optimiser.step(sum((weight * torch.arange(8)).sum() for weight in network.parameters()))
    return network.state_dict()


@pytest.mark.parametrize(("muon_lr", "differing"), [(None, []), (0.01, ["0.weight"])])
def test_only_hidden_matrices_depart_from_adam(muon_lr, differing):
    ours = mlp(8, 8, 8, start_at_zero=True)
    theirs = deepcopy(ours)
    expected = descend(theirs, Optimiser.adam(theirs.parameters(), 0.01, 1, 0.1))
    found = descend(ours, Muon(ours, 0.01, muon_lr, 1, 0.1))
    assert [name for name in found if not torch.equal(found[name], expected[name])] == differing


def test_matrices_of_one_shape_each_follow_their_own_gradient():
    network = mlp(8, 8, 8)
    before, gradients = deepcopy(network), {0: torch.randn(8, 8), 2: 100 * torch.randn(8, 8)}
    loss = sum((network[k].weight * gradient).sum() for k, gradient in gradients.items())
    Muon(network, 0.01, muon_lr=1, clip=1e9).step(loss)
    for k, gradient in gradients.items():
        expected = 0.2 * 8**0.5 * orthogonalise(gradient[None])[0]
        assert_close(before[k].weight - network[k].weight, expected, atol=1e-4, rtol=0)


def test_a_layers_role_decides_and_not_its_weights():
    network = mlp(8, 8, 8, start_at_zero=True)
    torch.nn.init.zeros_(network[0].weight)
    torch.nn.init.ones_(network[2].weight)
    assert list(map(id, Muon(network, 0.01, 0.01, 1).matrices)) == [id(network[0].weight)]


def test_a_matrix_that_a_checkpoint_trained_with_adam_stays_with_adam():
    earlier = mlp(8, 8, 8, start_at_zero=True)
    descend(earlier, optimiser := Muon(earlier, 0.01, 0.01, 1))
    later = mlp(8, 8, 8)
    later.load_state_dict(earlier.state_dict())
    (resumed := Muon(later, 0.01, 0.01, 1)).load_state_dict(deepcopy(optimiser.state_dict()))
    assert_close(descend(later, resumed), descend(earlier, optimiser), atol=0, rtol=0)
