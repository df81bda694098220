from pathlib import Path

import pytest


@pytest.fixture
def reference_data():
    """Vectors, tables and recordings from the real game, which lie outside the repository."""
    folder = Path(__file__).parents[3] / "shared" / "smac"
    if not folder.is_dir():
        pytest.skip("the SMAC reference data is not on this machine")
    return folder
