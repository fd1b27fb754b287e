"""The viewport, drawn off screen."""

import bpy
import gpu
import numpy as np
import pytest
import scenes
from bakes import add_lamp, bake, lamp_light
from prelight.export.showing import read_showing
from prelight.viewport.actors import Cast
from prelight.viewport.frame import Display, Frame, Screen
from prelight.viewport.renderer import Renderer
from prelight.viewport.style import Style
from prelight.viewport.textures import table
from prelight.viewport.view_transform import view_transform_table
from views import ABOVE, SIZE, needs_gpu, places, view

pytestmark = needs_gpu


def on_screen(scene, shown=None, selected=(), depth=1, **screen):
    """Linear display colours, over what Blender drew at `depth`."""
    scene.view_settings.view_transform = "Standard"
    bpy.context.evaluated_depsgraph_get()
    showing = read_showing(scene)
    cast = Cast(showing.snapshot, scene)
    renderer, actors = Renderer(showing, cast.numbers, Style()), table(cast.table(scene, shown, selected))
    frame, window = Frame((SIZE, SIZE)), Frame((SIZE, SIZE), "RGBA32F")
    renderer.load()
    renderer.draw(frame, ABOVE, actors)
    renderer.cover(frame, actors)
    with window.buffer.bind():
        gpu.state.depth_mask_set(True)
        window.buffer.clear(color=(0, 0, 0, 0), depth=depth)
        Display(view_transform_table(scene)).draw(frame, Style(), Screen(**screen))
    encoded = window.read()[..., :3] ** (1 / 2.2)
    return np.where(encoded < 0.04045, encoded / 12.92, ((encoded + 0.055) / 1.055) ** 2.4)


def test_the_view_is_albedo_times_light(scene):
    add_lamp()
    scenes.plane("Floor", size=4, material=scenes.diffuse((0.8, 0.4, 0.1)))
    bake()
    light = np.apply_along_axis(lamp_light, 2, places())[..., None] * np.ones(3)
    np.testing.assert_allclose(view(scene), light * (0.8, 0.4, 0.1), rtol=0.02)
    np.testing.assert_allclose(view(scene, mode="LIGHT"), light, rtol=0.02)
    np.testing.assert_allclose(on_screen(scene, exposure=-1), light * (0.4, 0.2, 0.05), rtol=0.05)


def test_glass_tints_and_a_hidden_object_is_not_drawn(scene):
    glow = scenes.plane("Glow", size=4, material=scenes.emitter(strength=0.5))
    glass = scenes.shader("BsdfTransparent", {"Color": (1, 0.5, 0.25)})
    scenes.plane("Glass", size=4, location=(0, 0, 1), material=glass)
    bake(texel_size=1)
    # Blender draws the glass solid, at a depth of 0.45.
    assert on_screen(scene, depth=0.45)[8, 8] == pytest.approx([0.5, 0.25, 0.125], rel=0.03)
    assert on_screen(scene, [glow])[8, 8] == pytest.approx([0.5] * 3, rel=0.03)


def test_the_selection_is_outlined(scene):
    scenes.sky(0.5)
    floor = scenes.plane("Floor", material=scenes.diffuse(1))
    bake()
    row = on_screen(scene, selected=[floor], outline=(1, 0, 0))[8, :, 1]
    assert row[4:12] == pytest.approx([0, 0, 0.5, 0.5, 0.5, 0.5, 0, 0], abs=0.02)


def test_what_blender_drew_in_front_stays_unless_it_is_the_same_object_less_subdivided(scene):
    scenes.sky(0.5)
    floor = scenes.plane("Floor", material=scenes.diffuse(1))
    bake()
    assert not on_screen(scene, depth=0.49, lead=(0.03, 0))[6:10, 6:10].any()
    floor.modifiers.new("Smooth", "SUBSURF")
    bake()
    assert on_screen(scene, depth=0.49, lead=(0.03, 0))[8, 8, 0] > 0.4
