"""The artist's loop in a real window, with the extension installed from its zip."""

import pytest

LEVEL = """
    scenes.plane("Floor", size=4)
    scenes.lamp("POINT", (0.7, -0.4, 2.5), energy=200)
    settings = bpy.context.scene.prelight
    settings.texel_size, settings.bounces, settings.quality = 0.1, 0, "draft"
"""
HAS_BAKE = "'prelight_bake' in bpy.context.scene"


@pytest.fixture
def level(window):
    window.run(LEVEL)
    return window


def test_a_click_bakes(level):
    level.click("prelight.bake")
    level.wait(HAS_BAKE)
    assert level.run("prelight.last_report().texels") > 1000
