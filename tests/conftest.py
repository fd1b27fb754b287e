"""Shared fixtures. `bpy` is imported only on request: the tests of the C module run without it."""

import os
import sys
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


@pytest.fixture(scope="session")
def blender_home(tmp_path_factory):
    """The folder of a real Blender's preferences, with the extension installed from its zip."""
    if not os.environ.get("PRELIGHT_BLENDER"):
        pytest.skip("PRELIGHT_BLENDER names no Blender; scripts/get-blender fetches one")
    from window import install

    return install(tmp_path_factory.mktemp("blender"))


@pytest.fixture(scope="session")
def idle_windows():
    windows = []
    yield windows
    for each in windows:
        each.close()


@pytest.fixture
def window(blender_home, idle_windows):
    """A Blender window with an empty file. A traceback in Blender's output fails the test."""
    from window import Window

    shown = idle_windows.pop() if idle_windows else Window(blender_home)
    try:
        shown.open()
        yield shown
        shown.check_output()
    finally:
        if shown.process.poll() is None:
            idle_windows.append(shown)
        else:
            shown.close()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (os.environ.get("PRELIGHT_CHROMIUM") and os.environ.get("PRELIGHT_THREE")):
        pytest.skip("PRELIGHT_CHROMIUM and PRELIGHT_THREE are not set; see docs/development.md")
    from browser import Browser

    opened = Browser(tmp_path_factory.mktemp("browser"))
    yield opened
    opened.close()


@pytest.fixture(scope="session")
def godot(tmp_path_factory):
    """A Godot project with the plug-in."""
    if not os.environ.get("PRELIGHT_GODOT"):
        pytest.skip("PRELIGHT_GODOT names no Godot; scripts/get-blender fetches one")
    from godot import Project

    return Project(tmp_path_factory.mktemp("godot"))


def pytest_collection_modifyitems(items):
    for item in items:
        if {"browser", "godot"} & set(item.fixturenames):
            item.add_marker("engine")
        if "blender_home" in item.fixturenames:
            item.add_marker("window")


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main():
    """`bpy` 4.5 hangs at exit after a bake under pytest. tests/test_ui.py checks that scripts do end."""
    status = yield
    if "bpy" in sys.modules and sys.modules["bpy"].app.version < (5, 0):
        sys.stdout.flush()
        os._exit(status)
    return status
