"""Each way of installing trains from a folder outside the checkout.

The installs go to an empty folder, ahead of this environment, which supplies the dependencies.
"""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import TINY_MACT

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]


@pytest.fixture
def repository(tmp_path):
    """A commit of the source as it stands, so that building leaves nothing in the checkout."""
    copy = tmp_path / "repository"
    shutil.copytree(ROOT / "src", copy / "src")
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, copy)
    git = ["git", "-C", copy, "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for command in (["init"], ["add", "."], ["commit", "--message=Copy"]):
        subprocess.run(git + command, check=True, capture_output=True)
    return copy


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_trains(source, repository, tmp_path):
    site, work = tmp_path / "site", tmp_path / "work"
    offline = ["--no-deps", "--no-build-isolation"]
    if source == "wheel":
        subprocess.run([*PIP, "wheel", *offline, "--wheel-dir", tmp_path, repository], check=True)
        (requirement,) = tmp_path.glob("mact-*.whl")
        program = [site / "bin" / "mact"]
    else:
        requirement, program = f"git+{repository.as_uri()}", [sys.executable, "-m", "mact"]
    subprocess.run([*PIP, "install", *offline, "--target", site, requirement], check=True)

    work.mkdir()
    command = ["--config=mact", "--env-config=sc2sim", "with", "t_max=100", "runner=parallel"]
    environment = {**os.environ, "PYTHONPATH": str(site)}
    subprocess.run([*program, *command, *TINY_MACT], cwd=work, env=environment, check=True)
    record = (work / "results/sacred/mact/3m/1/run.json").read_text()
    assert '"COMPLETED"' in record
    assert f'"base_dir": "{site / "mact"}"' in record
    assert not list(site.rglob("results"))
