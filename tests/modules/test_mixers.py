from types import SimpleNamespace

import pytest
import torch

from mact.modules.mixers.qmix import QMixer
from mact.modules.mixers.vdn import VDNMixer


def qmixer(layers):
    sizes = {"n_agents": 3, "state_shape": 5, "mixing_embed_dim": 2, "hypernet_embed": 4}
    return QMixer(SimpleNamespace(**sizes, hypernet_layers=layers))


def test_vdn_adds():
    assert VDNMixer()(torch.tensor([[[1.0, 2, -4]]]), None).tolist() == [[[-1]]]


def test_qmix_by_hand():
    mixer = qmixer(1)
    for name, parameter in mixer.named_parameters():
        torch.nn.init.constant_(parameter, -2 if name.endswith("bias") else 0)
    # Both hidden units are elu(2 (1 + 2 + 3) - 2) = 10, weighted by 2 each; V adds -2.
    assert mixer(torch.tensor([[[1.0, 2, 3]]]), torch.rand(1, 1, 5)).item() == 38


@pytest.mark.parametrize("layers", [1, 2])
def test_the_teams_value_never_falls_when_an_agents_rises(layers):
    values = torch.randn(20, 10, 3, requires_grad=True)
    qmixer(layers)(values, torch.randn(20, 10, 5)).sum().backward()
    assert (values.grad > 0).all()
