from datetime import datetime
from pathlib import PureWindowsPath
from unittest.mock import Mock

import pytest
import torch
from hypothesis import example, given
from hypothesis import strategies as st

from mact.experiment import folders
from mact.experiment.checkpoints import find_checkpoint
from mact.experiment.folders import sacred_folder, safe_name
from mact.utils.errors import UsageError
from mact.utils.state import load_files, save_files


@pytest.fixture
def models(tmp_path):
    for name in ("90", "1000", "2000.partial"):
        (tmp_path / name).mkdir()
        save_files({"agent": torch.nn.Linear(2, 2)}, tmp_path / name)
    (tmp_path / "3000").mkdir()
    return tmp_path


@pytest.mark.parametrize(("load_step", "found"), [(0, "1000"), (400, "90"), (9000, "1000")])
def test_the_nearest_whole_checkpoint_is_found(models, load_step, found):
    assert find_checkpoint(str(models), load_step) == models / found


def test_naming_a_step_folder_gets_advice(models):
    with pytest.raises(UsageError, match="load_step=90"):
        find_checkpoint(str(models / "90"), 0)


def test_a_checkpoint_that_cannot_be_used_says_why(models):
    with pytest.raises(UsageError, match=r"another map or network size.*weight"):
        load_files({"agent": torch.nn.Linear(3, 2)}, models / "90")
    with pytest.raises(UsageError, match=r"lacks.*critic\.th"):
        load_files({"critic": torch.nn.Linear(2, 2)}, models / "90")
    path = models / "90" / "agent.th"
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(UsageError, match="damaged"):
        load_files({"agent": torch.nn.Linear(2, 2)}, models / "90")


def test_names_cannot_leave_the_results_folder():
    config = {
        "local_results_path": "out",
        "name": "..",
        "env": "gymma",
        "env_args": {"key": "lbf:a/b c"},
    }
    assert sacred_folder(config).parts == ("out", "sacred", "__", "lbf_a_b_c")


@given(st.text(max_size=300))
@example("nul.txt")
@example("COM1")
@example("界" * 200)
def test_any_name_makes_one_folder_on_any_system(name):
    safe = safe_name(name)
    assert PureWindowsPath(safe).parts == (safe,)
    assert safe.partition(".")[0].upper() not in ("", "NUL", "COM1")
    assert not set(safe) & set('<>:"|?* ') and safe[-1] != "."
    assert len(safe.encode()) <= 120


def test_long_names_stay_apart():
    assert safe_name("a" * 200 + "b") != safe_name("a" * 200 + "c")


@pytest.mark.parametrize("name", ["mact", "m" * 200])
def test_runs_that_start_at_the_same_instant_get_different_tokens(name, monkeypatch):
    monkeypatch.setattr(folders, "datetime", Mock(now=lambda: datetime(2026, 1, 1)))
    config = {"name": name, "seed": 1, "env": "sc2sim", "env_args": {"map_name": "3m"}}
    assert len({folders.unique_token(config) for _ in range(20)}) == 20
