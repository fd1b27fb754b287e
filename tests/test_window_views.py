"""The view in a real window, as the artist edits the scene."""

import numpy as np
import pytest

LEVEL = """
    from importlib import import_module
    view = import_module(prelight.__name__ + ".viewport.view")
    scene = bpy.context.scene
    scene.view_settings.view_transform = "Standard"
    scenes.sky(0.5)
    red = scenes.plane("Red", location=(-2, 0, 0), material=scenes.diffuse((1, 0, 0)))
    green = scenes.plane("Green", location=(2, 0, 0), material=scenes.diffuse((0, 1, 0)))
    space = area().spaces[0]
    space.show_region_ui = space.overlay.show_overlays = False
    eye = space.region_3d
    eye.view_rotation, eye.view_location, eye.view_distance = (1, 0, 0, 0), (0, 0, 0), 16
"""
BAKE = "prelight.bake(texel_size=0.25, bounces=0, quality='draft', **settings); view.show(bpy.context); None"
HALF = 188  # 0.5 in sRGB


@pytest.fixture
def level(window):
    window.run(LEVEL)
    return window


def around(window, *point):
    """The pixels round a point in the world, once the view has loaded."""
    window.settle()
    window.wait("not view.current(scene).is_loading")
    x, y = window.run(
        """
        from bpy_extras.view3d_utils import location_3d_to_region_2d
        shown = region("WINDOW")
        x, y = location_3d_to_region_2d(shown, eye, point)
        int(shown.x + x), int(shown.y + y)
        """,
        point=point,
    )
    return window.pixels()[::-1][y - 8 : y + 8, x - 8 : x + 8].reshape(-1, 3).astype(int)


def is_all(pixels, *colour):
    return np.abs(pixels - colour).max() <= 3


def test_a_moved_object_keeps_its_light_and_is_marked(level):
    level.run(BAKE, settings={})
    assert is_all(around(level, -2, 0, 0), HALF, 0, 0)
    for step in ("red.location.y = 3", "view.reload(bpy.context); None"):
        level.run(step)
        moved = around(level, -2, 3, 0)
        assert is_all(np.median(moved, axis=0), HALF, 0, 0)
        assert moved[:, 1].max() > 80
        assert is_all(around(level, 2, 0, 0), 0, HALF, 0)
        assert level.run("view.current(scene).is_outdated")
    level.run("green.hide_set(True)")
    assert np.ptp(around(level, 2, 0, 0)) < 10


def test_a_keyframed_group_dims_the_view(level):
    level.run("scene.world.lightgroup = 'Sky'")
    level.run(BAKE, settings={})
    level.run("""
        control = scene.prelight_groups["Sky"]
        for frame, control.strength in ((11, 0), (1, 1)):
            control.keyframe_insert("strength", frame=frame)
    """)
    assert is_all(around(level, -2, 0, 0), HALF, 0, 0)
    level.run("scene.frame_set(6)")
    assert is_all(around(level, -2, 0, 0), 137, 0, 0)


def test_a_figure_that_is_added_and_posed_is_lit_from_the_probes(level):
    level.run(BAKE, settings={"probe_spacing": 2})
    level.run("""
        figure = scenes.plane("Figure", size=1, location=(0, 0, 1), material=scenes.diffuse((0, 0, 1)))
        prelight.set_role(figure, "probe_lit")
        rig = scenes.place("Rig", bpy.data.armatures.new("Rig"))
        bpy.context.view_layer.objects.active = rig
        bpy.ops.object.mode_set(mode="EDIT")
        rig.data.edit_bones.new("Bone").tail = (0, 1, 0)
        bpy.ops.object.mode_set(mode="OBJECT")
        figure.vertex_groups.new(name="Bone").add(range(4), 1, "REPLACE")
        figure.modifiers.new("Skin", "ARMATURE").object = rig
    """)
    assert np.abs(around(level, 0, 0, 1) - (0, 0, HALF)).max() < 10
    level.run("rig.pose.bones['Bone'].location.y = 3")
    assert np.abs(around(level, 0, 3, 1) - (0, 0, HALF)).max() < 10
    assert np.ptp(around(level, 0, 0, 1)) < 10


def test_the_view_follows_the_view_transform_and_a_script_that_bakes_or_clears(level):
    level.run(BAKE, settings={})
    level.run("scene.view_settings.view_transform = 'Raw'")
    assert is_all(around(level, -2, 0, 0), 128, 0, 0)
    level.run("scenes.sky(0.25); prelight.bake(texel_size=0.25, bounces=0, quality='draft'); None")
    assert is_all(around(level, -2, 0, 0), 64, 0, 0)
    level.run("prelight.clear()")
    level.wait("view.current(scene) is None")
