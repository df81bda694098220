import pytest
import torch

from mact.components.epsilon_schedules import DecayThenFlatSchedule
from mact.components.standarize_stream import RunningMeanStd


@pytest.mark.parametrize(("decay", "halfway"), [("linear", 0.52), ("exp", 0.2)])
def test_schedules(decay, halfway):
    schedule = DecayThenFlatSchedule(1, 0.04, 100, decay)
    assert [schedule.eval(t) for t in (0, 50, 100, 999)] == pytest.approx([1, halfway, 0.04, 0.04])


def test_running_moments():
    moments = RunningMeanStd(epsilon=1e-9, shape=(1,))
    moments.update(torch.tensor([[0.0], [2.0]]))  # mean 1, sample variance 2
    restored = RunningMeanStd(shape=(1,))
    restored.load_state_dict(moments.state_dict())
    restored.update(torch.tensor([[7.0]]))
    assert restored.mean.item() == pytest.approx(3)
    assert restored.var.item() == pytest.approx(2 * 2 / 3 + 2 / 9 * 36)
