"""What can be checked of CUDA graphs without a GPU. The rest is in tests/test_cuda.py."""

from unittest.mock import Mock

import pytest
import torch
import torch.nn.functional as F
from support import WORLD_MODEL_LEARNERS, make_training
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from mact.modules.nn.layers import mlp
from mact.utils.cuda_graphs import PLAIN_CALLS, Capture, CudaGraphs, can_be_captured

# They read a tensor's values on the host, or copy some from there.
CANNOT_BE_CAPTURED = {"_local_scalar_dense", "nonzero", "masked_select", "lift_fresh"}


class Trace(TorchDispatchMode):
    """Each operation, with its arguments' shapes and all of its Python numbers."""

    def __init__(self):
        super().__init__()
        self.operations = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        if operation.namespace == "aten":
            described = tree_map_only(torch.Tensor, lambda tensor: str(tensor.shape), args)
            self.operations.append((operation.overloadpacket.__name__, described))
        return operation(*args, **kwargs or {})


class TracingGraphs(dict):
    def run(self, name, update, batch):
        with Trace() as trace:
            stats = update(batch)
        self.setdefault(name, []).append(trace.operations)
        return stats


def one_hot(indices, num_classes):
    """torch's own reads the indices, to check them, but only on a CPU."""
    return (indices[..., None] == torch.arange(num_classes)).long()


def held_memory(learner):
    networks = [*learner.mac.networks().values(), *learner._models().values()]
    modules = [network for network in networks if isinstance(network, nn.Module)]
    return [tensor for module in modules for tensor in (*module.parameters(), *module.buffers())]


@pytest.mark.parametrize(("alg", "words"), WORLD_MODEL_LEARNERS)
def test_every_update_does_the_same_work_in_the_same_memory(alg, words, monkeypatch):
    training = make_training("warmup_steps=20", "train_interval=10", *words.split(), alg=alg)
    learner, memory = training.learner, held_memory(training.learner)
    monkeypatch.setattr(F, "one_hot", one_hot)
    learner.graphs = traces = TracingGraphs()
    while len(traces.get("policy", [])) < 4:
        training.iterate()
    assert list(traces) == [phase.name for phase in learner.phases()]
    for _, second, *_, last in traces.values():
        assert second == last
        assert not CANNOT_BE_CAPTURED & {name for name, _ in last}
    assert list(map(id, held_memory(learner))) == list(map(id, memory))


def test_anyone_elses_part_is_left_to_python():
    class Counting(nn.Module):
        pass

    assert can_be_captured([mlp(1, 2, 3, start_at_zero=True)])
    assert not can_be_captured([nn.Sequential(mlp(1, 2, 3), Counting())])
    assert not can_be_captured([object()])


def test_loading_a_state_discards_the_graphs(tmp_path):
    learner = make_training().learner
    learner.save_models(tmp_path)
    learner.graphs = TracingGraphs()
    learner.load_models(tmp_path)
    assert learner.graphs is None
    learner.graphs = TracingGraphs()
    learner.load_state_dict(learner.state_dict())
    assert learner.graphs is None


def test_a_graph_is_replayed_only_on_batches_of_its_own_shape():
    def update(batch):
        return {"total": batch.sum()}

    graphs, graph, place = CudaGraphs([]), Mock(), torch.zeros(2)
    for _ in range(PLAIN_CALLS):
        assert graphs.run("sum", update, torch.ones(2)) == {"total": 2}
    graphs.captures["sum"] = Capture(graph, place, {"total": torch.tensor(9)})
    assert graphs.run("sum", update, torch.tensor([4.0, 5])) == {"total": 9}
    assert graphs.run("sum", update, torch.ones(1)) == {"total": 1}
    assert (place.tolist(), graph.replay.call_count, graphs.captures) == ([4, 5], 1, {})
