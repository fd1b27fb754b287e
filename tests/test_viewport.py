"""The viewport, drawn off screen."""

from dataclasses import replace

import bpy
import gpu
import numpy as np
import pytest
import scenes
from bakes import add_lamp, bake, lamp_light
from prelight.export.showing import read_showing
from prelight.viewport.actors import Cast
from prelight.viewport.frame import Display, Frame, Screen
from prelight.viewport.geometry import plan
from prelight.viewport.renderer import Renderer
from prelight.viewport.stage import Stage
from prelight.viewport.style import Style
from prelight.viewport.textures import table
from prelight.viewport.view_transform import view_transform_table
from scenes import node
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


def textured(pixels, through=lambda tree, texel: texel, **options):
    image = scenes.image(pixels)

    def build(tree):
        return node(
            tree, "BsdfDiffuse", {"Color": through(tree, node(tree, "TexImage", image=image, **options))}
        )

    return scenes.material(build)


def test_an_image_is_shown_at_full_size_from_near_and_through_its_mips_from_afar(scene):
    stripes = np.broadcast_to((np.arange(512) % 2)[:, None] * (1, 0, 0) + (0, 0, 1), (512, 512, 3))
    scenes.plane(size=4, material=textured(stripes))
    scenes.sky()
    bake(texel_size=1)
    np.testing.assert_allclose(view(scene, size=512), stripes, atol=0.01)
    np.testing.assert_allclose(view(scene, size=23) - (0.5, 0, 1), 0, atol=0.02)


def test_pixel_art_stays_blocky(scene):
    pixels = np.random.default_rng(0).integers(2, size=(4, 4, 3))
    scenes.plane(size=4, material=textured(pixels, interpolation="Closest"))
    scenes.sky()
    bake(texel_size=1)
    np.testing.assert_allclose(view(scene), pixels.repeat(4, axis=0).repeat(4, axis=1), atol=0.01)


def test_an_image_that_is_recoloured_by_nodes_stays_sharp(scene):
    random = np.random.default_rng(0)
    pixels = 0.3 + 0.5 * random.random((8, 8, 3)).repeat(64, axis=0).repeat(64, axis=1)
    pixels[:, ::2] -= 0.2

    def faded(tree, texel):
        return node(tree, "MixRGB", {0: 0.4, 1: node(tree, "Invert", {"Color": texel}), 2: (0.9, 0.2, 0)})

    scenes.plane(size=4, material=textured(pixels, faded))
    scenes.sky()
    bake(texel_size=1)
    expected = 0.6 * (1 - ((pixels + 0.055) / 1.055) ** 2.4) + 0.4 * np.array([0.9, 0.2, 0])
    np.testing.assert_allclose(view(scene, size=512), expected, atol=0.03)


def test_a_cut_out_shows_what_is_behind_it(scene):
    leaf = np.ones((SIZE, SIZE, 4))
    leaf[..., 3] = np.random.default_rng(0).integers(2, size=(SIZE, SIZE)) * 0.6 + 0.2

    def build(tree):
        alpha = node(tree, "TexImage", image=scenes.image(leaf)).outputs["Alpha"]
        cut = node(tree, "Math", {0: alpha, 1: 0.5}, operation="GREATER_THAN")
        return node(
            tree,
            "MixShader",
            {0: cut, 1: node(tree, "BsdfTransparent"), 2: node(tree, "BsdfDiffuse", {"Color": 0})},
        )

    scenes.plane(size=4, location=(0, 0, 1), material=scenes.material(build))
    scenes.plane(size=4, material=scenes.emitter())
    bake(texel_size=1)
    np.testing.assert_allclose(view(scene)[..., 0], leaf[..., 3] < 0.5, atol=1e-3)


def test_a_moved_object_keeps_its_light_before_and_after_the_scene_is_read_again(scene):
    add_lamp()
    tile = scenes.plane(location=(-1, 0, 0))
    bake()
    showing, before = read_showing(scene), view(scene)
    tile.location.x = 1
    for shown in (view(scene, showing), view(scene)):
        np.testing.assert_allclose(shown, np.roll(before, SIZE // 2, axis=1), atol=1e-4)
    assert read_showing(scene).outdated == {"Plane"}


def test_an_edge_is_smoothed_on_the_screen(scene):
    scenes.plane(size=4, material=scenes.emitter(strength=0))
    scenes.plane(size=8, location=(0, 4, 1), rotation=(0, 0, 0.2), material=scenes.emitter())
    bake(texel_size=1)
    rise = np.diff((on_screen(scene)[:, 2:-2, 0] ** (1 / 2.2)).sum(axis=0))
    assert np.abs(rise + np.tan(0.2)).max() < 0.2  # Whole pixels would give steps of 1.


def test_many_objects_take_few_draws_and_each_has_its_own_light(scene):
    add_lamp()
    white, shared = scenes.diffuse(1), scenes.plane(size=0.25, cuts=4, location=(0, 0, -1)).data
    shared.materials[0] = white
    for k, place in enumerate(places().reshape(-1, 3)):
        if k % 2:
            scenes.plane(size=0.25, material=white, location=place)
        else:
            scenes.place("Copy", shared, location=place)
    bake(page_size=64)
    showing = read_showing(scene)
    draws = plan(showing, Cast(showing.snapshot, scene).numbers).draws
    assert 1 < len(showing.light.pages) <= len(draws) <= 2 * len(showing.light.pages)
    np.testing.assert_allclose(view(scene)[..., 0], np.apply_along_axis(lamp_light, 2, places()), rtol=0.02)


def test_an_update_loads_only_what_is_new(scene):
    scenes.sky()
    scenes.plane(size=4, material=scenes.diffuse(1))
    bake(texel_size=1)
    stored = read_showing(scene)
    page = {"light": stored.light.pages[0]["light"].copy()}
    showing = replace(stored, light=replace(stored.light, pages=(page,)))
    stage, frame = Stage(scene, showing, Style()), Frame((SIZE, SIZE))

    def shown():
        stage.renderer.load()
        stage.renderer.draw(frame, ABOVE, table(stage.cast.table(scene)))
        return frame.read()[8, 8, 0]

    assert shown() == pytest.approx(1, rel=0.01)
    relit = replace(showing.snapshot, shown_materials=read_showing(scene).snapshot.shown_materials)
    assert stage.take(scene, replace(showing, snapshot=relit), ())
    assert not stage.renderer.is_loading
    page["light"] *= 3
    assert stage.take(scene, showing, [0])
    assert shown() == pytest.approx(3, rel=0.01)
    assert not stage.take(scene, read_showing(scene), ())
