"""Light groups, light sets and baked renders in a real window."""

import pytest

LEVEL = """
    scenes.plane("Floor", size=6)
    for x, name in ((-1, ""), (1, "Desk Lamp")):
        lamp = bpy.context.view_layer.objects.active = scenes.lamp("POINT", (x, 0, 1), energy=50)
        lamp.lightgroup = name
    scenes.sky(0.01)
    settings = bpy.context.scene.prelight
    settings.texel_size, settings.bounces, settings.quality = 0.1, 0, "draft"
    report = prelight.bake(light_set="Day")
"""


@pytest.fixture
def level(window):
    window.run(LEVEL)
    return window


def test_a_click_switches_a_group(level, tmp_path):
    level.unfold("Light Groups")
    level.click("is_on")
    level.wait("not prelight.light_group('Desk Lamp').is_on", 20)
    level.screenshot(tmp_path / "groups.png")
    assert level.run("prelight.changes()") in ((), [])


def test_a_set_is_added_and_left_and_renders_use_the_bake(level, tmp_path):
    level.unfold("Light Sets", "Baked Light")
    level.click("prelight.add_light_set")
    level.press("RET")
    level.press("RET")
    level.wait("prelight.light_sets().active == 'Set 2'")
    level.screenshot(tmp_path / "sets.png")
    level.click("Day")
    level.wait("'prelight_bake' in bpy.context.scene")
    level.click("prelight.use_baked_light")
    level.wait("bpy.context.scene.name == 'Scene Baked'")
    level.screenshot(tmp_path / "baked.png")
    level.click("Back to Editing")
    level.wait("bpy.data.scenes.keys() == ['Scene']")
