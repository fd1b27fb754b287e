"""The viewport's shaders, drawn off screen. Needs Mesa's EGL, or a GPU."""

import bpy
import gpu
import numpy as np
import pytest
import scenes
from bakes import add_lamp, bake, lamp_light
from mathutils import Matrix
from prelight import api
from prelight.output.pages import decode_page
from prelight.viewport.renderer import Look, Renderer
from prelight.viewport.view_transform import view_transform_table

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(bpy.app.version < (5, 3), reason="this bpy has no GPU context without a window"),
]
SIZE = 16
# From above, the square from -2 to 2.
CLIP_FROM_WORLD = Matrix.Diagonal((0.5, 0.5, -0.1, 1))


def draw(scene, is_selected, depth=1, **look):
    """Linear display colours, rows bottom-up."""
    gpu.init()
    scene.view_settings.view_transform = "Standard"
    baked = api.read_bake(scene, "view")
    pages = [decode_page(encoded) for encoded in baked.page_files]
    renderer = Renderer(baked.snapshot, baked.layout(), pages, view_transform_table(scene))
    target = gpu.types.GPUOffScreen(SIZE, SIZE, format="RGBA32F")
    with target.bind():
        frame = gpu.state.active_framebuffer_get()
        gpu.state.depth_mask_set(True)
        frame.clear(color=(0, 0, 0, 0), depth=depth)
        renderer.draw(Look(CLIP_FROM_WORLD, **look), is_selected)
        return np.array(frame.read_color(0, 0, SIZE, SIZE, 4, 0, "FLOAT").to_list())[..., :3]


def test_the_view_is_albedo_times_light(scene):
    add_lamp()
    scenes.plane("Floor", size=4, material=scenes.diffuse((0.8, 0.4, 0.1)))
    bake()
    along = (np.arange(SIZE) + 0.5) / SIZE * 4 - 2
    light = np.array([[[lamp_light(np.array([x, y, 0]))] * 3 for x in along] for y in along])
    np.testing.assert_allclose(draw(scene, {"Floor": False}), light * (0.8, 0.4, 0.1), rtol=0.05)
    np.testing.assert_allclose(
        draw(scene, {"Floor": False}, light_only=True, exposure=-1), light / 2, rtol=0.05
    )


def test_glass_tints_and_a_hidden_object_is_not_drawn(scene):
    scenes.plane("Glow", size=4, material=scenes.emitter(strength=0.5))
    glass = scenes.shader("BsdfTransparent", {"Color": (1, 0.5, 0.25)})
    scenes.plane("Glass", size=4, location=(0, 0, 1), material=glass)
    bake(texel_size=1)
    assert draw(scene, {"Glow": False, "Glass": False})[8, 8] == pytest.approx([0.5, 0.25, 0.125], rel=0.03)
    assert draw(scene, {"Glow": False})[8, 8] == pytest.approx([0.5] * 3, rel=0.03)


def test_the_selection_is_outlined(scene):
    scenes.sky(0.5)
    scenes.plane("Floor", material=scenes.diffuse(1))
    bake()
    row = draw(scene, {"Floor": True}, outline=(1, 0, 0))[8, :, 1]
    assert row[4:12] == pytest.approx([0, 0, 0.5, 0.5, 0.5, 0.5, 0, 0], abs=0.02)


def test_what_blender_drew_in_front_stays_unless_it_is_the_same_object_less_subdivided(scene):
    scenes.sky(0.5)
    scenes.plane("Floor", material=scenes.diffuse(1))
    bake()
    assert not draw(scene, {"Floor": False}, depth=0.49, lead=0.03).any()
    assert draw(scene, {"Floor": False}, depth=0.49, lead=0.03, reshaped={"Floor"})[8, 8, 0] > 0.4
