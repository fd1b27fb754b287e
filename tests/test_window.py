"""The artist's loop in a real window, with the extension installed from its zip."""

import inspect

import bakes
import numpy as np
import pytest
from window_level import ENDLESS, HAS_BAKE, IS_IDLE, IS_TRACING, LEVEL, VIEW, floor_light


@pytest.fixture
def level(window):
    window.run(LEVEL)
    return window


def viewport_middle(window):
    x, y = window.run("region().x + region().width // 2, region().y + region().height // 2")
    return np.median(window.pixels()[::-1][y - 12 : y + 12, x - 12 : x + 12], axis=(0, 1))


def test_clicks_bake_show_and_clear_and_undo_brings_the_bake_back(level):
    level.run(inspect.getsource(bakes.uvs) + inspect.getsource(bakes.file_state))
    level.run("bpy.data.lights[0].color = (1, 0, 0)")
    unlit, before = viewport_middle(level), level.run("file_state()")
    level.click("prelight.bake")
    level.wait(f"{HAS_BAKE} and {VIEW} and not {VIEW}.is_loading")
    assert floor_light(level) == pytest.approx(1, rel=0.04)
    red, green, _ = viewport_middle(level)
    assert red > green + 50
    level.click("Off")
    assert np.abs(viewport_middle(level) - unlit).max() <= 2
    level.click("prelight.clear")
    assert level.run("file_state()") == before
    level.point()
    level.press("Z", ctrl=True)
    assert floor_light(level) == pytest.approx(1, rel=0.04)
    level.press("Z", ctrl=True)
    assert not level.run(HAS_BAKE)


def test_esc_and_the_cross_stop_a_bake_and_the_last_one_stands(level):
    level.run("bpy.ops.prelight.bake(); last = prelight.last_report()")
    level.run(ENDLESS)
    for stop in (lambda: (level.point(), level.press("ESC")), lambda: level.click("prelight.stop")):
        level.run("bpy.ops.prelight.bake('INVOKE_DEFAULT')")
        level.wait(IS_TRACING)
        # Blender makes no autosave while there is one.
        assert not level.run("len(bpy.context.window.modal_operators)")
        assert "prelight.stop" in level.widgets() and not level.run("bpy.ops.prelight.bake.poll()")
        stop()
        level.wait(IS_IDLE)
        assert level.run("prelight.last_report() == last and bpy.ops.prelight.bake.poll()")


def test_check_scene_names_an_offender_that_a_click_selects_and_follows_the_settings(level):
    level.run("scenes.box('a/b:é \"x\"', size=0.5, inward=True, location=(1.5, 1.5, 1))")
    level.click("prelight.check")
    level.wait(IS_IDLE)
    assert {"Bake Time", "Bake Memory", "10 cm"} <= set(level.widgets())
    level.click('a/b:é "x"')
    assert level.run("[each.name for each in bpy.context.selected_objects]") == ['a/b:é "x"']
    level.run("settings.texel_size = 0.05; redraw()")
    level.wait("['5 cm'] in drawn")
    assert not level.run(HAS_BAKE)


def test_a_click_on_a_switch_or_a_preset_changes_the_settings(level):
    level.unfold("Lightmaps")
    level.click("directional")
    assert level.run("settings.directional")
    level.run("bpy.ops.prelight.add_preset(name='Ours'); bpy.ops.prelight.preset(preset='Mobile')")
    assert level.run("settings.directional, settings.fit_pages") == (False, 1)
    level.run("bpy.ops.wm.call_panel(name='PRELIGHT_PT_presets')")
    level.wait("['prelight.preset', 'Mobile'] in drawn")
    level.press("ESC")
    level.run("""
        path = bpy.utils.preset_find("Ours", "prelight")
        bpy.ops.script.execute_preset(filepath=path, menu_idname="PRELIGHT_PT_presets")
    """)
    assert level.run("settings.directional, settings.fit_pages") == (True, 0)


def test_every_setting_has_a_place_and_every_panel_draws(level):
    level.run("""
        props = scenes.collection("Props")
        bpy.context.view_layer.active_layer_collection = bpy.context.view_layer.layer_collection.children[0]
        bpy.context.view_layer.objects.active = bpy.data.objects["Floor"]
        bpy.ops.prelight.bake()
    """)
    level.unfold()
    declared = level.run("[each.name for each in prelight.core.settings.SCENE_SETTINGS]")
    assert not {*declared, "role", "side", "texel_scale", "Props"} - set(level.widgets())
    level.run("bpy.ops.wm.call_panel(name='PRELIGHT_PT_views')")
    level.wait("['prelight.view', 'Texel Checker'] in drawn")
    level.press("ESC")
    level.run("bpy.context.window_manager.prelight_view.detail = 'FLAT'")
    assert level.run(f"{VIEW}.style.detail") == "FLAT"


@pytest.mark.parametrize(
    ("active", "tab", "expected"),
    [
        ("Floor", "OBJECT", {"role", "side", "texel_scale"}),
        ("Point", "DATA", {"mode", "bounce_strength", "range", "use_shadow", "prelight_only"}),
    ],
)
def test_the_properties_editor_has_the_settings_of_the_active_object(level, active, tab, expected):
    level.unfold("Bake")
    level.run(f"bpy.context.view_layer.objects.active = bpy.data.objects[{active!r}]")
    level.run("area('PROPERTIES').tag_redraw()")
    level.settle()
    level.run(f"area('PROPERTIES').spaces[0].context = {tab!r}")
    assert expected <= set(level.widgets())
