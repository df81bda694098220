"""The manual's examples run, and its links lead somewhere."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
EXTENDING = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("command", re.findall(r"^python (train\.py .*)$", EXTENDING, re.M))
def test_the_example_components_learn_their_task(command, tmp_path):
    for name, text in re.findall(r"^`(\S+)`\n```\w+\n(.*?)^```", EXTENDING, re.M | re.S):
        (tmp_path / name).write_text(text, encoding="utf-8")
    output = subprocess.check_output([sys.executable, *command.split()], cwd=tmp_path, text=True)
    assert re.search(r"^Result: test return 4\b", output, re.M), output


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"[^\"]\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists(), target
