"""What the artist's switches do to the light, and what must never change it."""

from math import cos, pi

import bpy
import meter
import numpy as np
import prelight
import pytest
import scenes
from bakes import export
from lightmaps import Lightmap, assert_light, baked, level
from mathutils import Euler, Matrix, Vector
from prelight import api
from prelight.core.settings import Settings

pytestmark = pytest.mark.usefixtures("scene")

PAIR = level((-2, 2))
YARD = level(np.linspace(-0.85, 0.85, 6), np.linspace(-0.85, 0.25, 5))


def overhead_sun():
    return scenes.lamp("SUN", energy=pi, angle=0)


def linking(member, state="INCLUDE"):
    made = scenes.collection("Linked", in_scene=False)
    made.objects.link(member)
    made.collection_objects[0].light_linking.link_state = state
    return made


def yard():
    """A floor, a red wall and a roof under a sky and two lamps, which it returns."""
    scenes.sky(0.2)
    scenes.plane("Floor", material=scenes.diffuse(0.7))
    red = scenes.diffuse((0.8, 0.2, 0.1))
    scenes.box("Wall", 1, red, location=(0, 0.7, 0.5), scale=(2, 0.2, 1))
    scenes.plane("Roof", 1, location=(-0.4, 0.2, 0.9), rotation=(pi, 0, 0))
    sun = scenes.lamp("SUN", rotation=(0.6, 0.3, 0), energy=3, angle=0.3)
    return sun, scenes.lamp("POINT", (0.5, 0, 0.6), energy=8, shadow_soft_size=0.1)


def mean_error(values, truth):
    return (np.abs(values - truth) / truth).mean()


def test_levels_of_detail_are_each_lit_and_only_the_finest_shadows_the_level():
    overhead_sun()
    scenes.plane(size=4)
    scenes.box("Statue_LOD0", 1, location=(0, 0, 1.5))
    scenes.box("Statue_LOD1", 2, location=(0, 0, 1.5), scale=(1, 1, 0.7))
    scenes.box("Statue_LOD2", 0.6, location=(0, 0, 1.5))
    light = baked(bounces=0)
    assert_light(light.at([(0, 0, 2), (0, 0, 2.2), (0, 0, 1.8)]), 1, 0.01)
    assert_light(light.at(level((0, 0.8))), [0, 1], 0.01)


def test_the_level_shadows_every_level_of_detail():
    overhead_sun()
    scenes.plane("Roof", location=(0, 0, 2))
    scenes.box("Statue_LOD0", 1)
    scenes.box("Statue_LOD1", 0.8)
    assert not baked(bounces=0).at([(0, 0, 0.5), (0, 0, 0.4)]).any()


@pytest.mark.parametrize(("state", "expected"), [("INCLUDE", [1, 0]), ("EXCLUDE", [0, 1])])
def test_light_linking_picks_what_a_lamp_lights(state, expected):
    first, _ = (scenes.plane(location=point) for point in PAIR)
    overhead_sun().light_linking.receiver_collection = linking(first, state)
    assert_light(baked(0.2).at(PAIR), expected, 0.01)


@pytest.mark.parametrize(("state", "expected"), [("INCLUDE", [0, 1]), ("EXCLUDE", [1, 0])])
def test_shadow_linking_picks_what_blocks_a_lamp(state, expected):
    scenes.plane(size=6)
    first, _ = (scenes.plane("Roof", location=np.add(point, (0, 0, 1))) for point in PAIR)
    overhead_sun().light_linking.blocker_collection = linking(first, state)
    assert_light(baked(0.2, bounces=0).at(PAIR), expected, 0.01)


def test_a_bounce_only_lamp_bakes_all_but_its_direct_light():
    sun, lamp = yard()
    bpy.data.batch_remove([lamp, bpy.context.scene.world])
    bounced = baked().at(YARD) - baked(bounces=0).at(YARD)
    sun.data.prelight.mode = "bounce_only"
    assert not baked(bounces=0).at(YARD).any()
    np.testing.assert_allclose(baked().at(YARD).mean(axis=0), bounced.mean(axis=0), rtol=0.05)


@pytest.mark.parametrize(("side", "expected"), [("front", 1), ("back", 3 * cos(0.5)), ("both", None)])
def test_a_sheet_takes_the_light_of_the_side_that_it_asks_for(side, expected):
    overhead_sun()
    scenes.lamp("SUN", rotation=(pi - 0.5, 0, 0), energy=3 * pi)
    scenes.plane().prelight.side = side
    assert_light(baked(0.2).all_over("Plane"), expected or (1 + 3 * cos(0.5)) / 2, 0.01)


def test_a_kept_uv_far_off_the_page_is_named_and_costs_the_rest_nothing(tmp_path):
    overhead_sun()
    scenes.plane("Floor").data.uv_layers[0].name = "Lightmap"
    usual = prelight.bake(keep_uvs=True, page_size=32).rays
    stray = scenes.plane("Stray", location=(5, 0, 0)).data.uv_layers[0]
    stray.name = "Lightmap"
    for corner in stray.uv:
        corner.vector = corner.vector * 40 + Vector((1.5, 0))
    report = prelight.bake(keep_uvs=True, page_size=32)
    assert report.rays < 3 * usual
    assert [(problem.subject, problem.cause[:18]) for problem in report.problems] == [
        ("Stray", "2 of its triangles")
    ]
    np.testing.assert_allclose(export(tmp_path).light_at((0.3, 0.2, 0)), 1, rtol=0.01)


def test_kept_uvs_that_cover_the_page_many_times_are_refused():
    overhead_sun()
    scenes.plane("Floor").data.uv_layers[0].name = "Lightmap"
    tiled = scenes.plane("Tiled", cuts=5, location=(5, 0, 0)).data.uv_layers[0]
    tiled.name = "Lightmap"
    tiled.uv.foreach_set("vector", [0, 0, 1, 0, 1, 1, 0, 1] * 25)
    with pytest.raises(prelight.PrelightError, match=r'26 times.*"Tiled"'):
        prelight.bake(keep_uvs=True, page_size=32)


@pytest.mark.parametrize("quality", ["draft", "default"])
def test_the_pixels_are_the_same_for_any_thread_count_and_every_run(quality):
    yard()
    first, *others = (baked(threads=threads, quality=quality).pages for threads in (1, 2, 5, 5))
    for pages in others:
        np.testing.assert_array_equal(pages, first)


def test_each_quality_has_less_error_than_the_one_before():
    yard()
    bpy.data.batch_remove(list(bpy.data.lights))
    truth = meter.read(YARD, samples=32768)
    draft, default, final = (
        mean_error(baked(0.05, quality=q).at(YARD), truth) for q in ("draft", "default", "final")
    )
    assert final < default < draft


@pytest.mark.parametrize("stage", ["Linking patches", "Baking texels"])
def test_a_cancelled_bake_raises_and_leaves_the_last_one(scene, stage):
    yard()
    before = baked(quality="draft").pages
    baking = api.Baking(scene, Settings(texel_size=0.01, quality="default", threads=1))
    while baking.progress.stage_name != stage and not baking.is_done:
        pass
    baking.stop()
    with pytest.raises(prelight.Cancelled):
        baking.store(scene)
    np.testing.assert_array_equal(Lightmap().pages, before)


@pytest.mark.parametrize("gain", [2**-6, 7, 300])
def test_light_is_proportional_to_the_strength_of_its_sources(gain):
    lamps = yard()
    before = baked().at(YARD)
    scenes.sky(0.2 * gain)
    for lamp in lamps:
        lamp.data.energy *= gain
    assert_light(baked().at(YARD) / gain, before, 0.01)


def test_the_light_of_several_sources_is_the_sum_of_each():
    sun, lamp = yard()
    together = baked().at(YARD)
    sun.hide_render = True
    rest = baked().at(YARD)
    bpy.data.batch_remove([lamp, bpy.context.scene.world])
    sun.hide_render = False
    assert mean_error(rest + baked().at(YARD), together) < 0.02


@pytest.mark.parametrize("seed", range(4))
def test_moving_and_turning_the_whole_scene_changes_nothing_but_noise(scene, seed):
    yard()
    before = baked(0.05).at(YARD)
    random = np.random.default_rng(seed)
    motion = Matrix.LocRotScale(random.normal(size=3) * 10**seed, Euler(random.uniform(0, 6, 3)), None)
    for each in scene.objects:
        each.matrix_basis = motion @ each.matrix_basis
    frame = np.array(motion)[:3]
    after = baked(0.05).at(YARD @ frame[:, :3].T + frame[:, 3], frame[:, 2])
    assert mean_error(after, before) < 0.03
    assert after.mean() == pytest.approx(before.mean(), rel=0.01)
