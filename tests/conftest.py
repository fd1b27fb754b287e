"""Shared fixtures. `bpy` is imported only on request: the tests of the C module run without it."""

import os
from pathlib import Path

import pytest

# Processes that tests start must find the same Prelight as the tests do.
os.environ["PYTHONPATH"] = str(Path(__file__).parents[1] / "addon")


@pytest.fixture
def scene():
    """The scene of an empty file, with Prelight's properties."""
    import prelight
    import scenes

    scenes.reset()
    return prelight.prepare()
