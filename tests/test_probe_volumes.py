"""Probe volumes, hemisphere lights and reflection probes."""

import re

import bpy
import fields
import numpy as np
import prelight
import pytest
import scenes
from fields import AXES, bake, directions, volume
from prelight import api
from prelight.core.boxes import overshoot
from prelight.core.field_plan import plan_field
from prelight.core.hemispheres import hemispheres_of
from prelight.core.progress import Progress
from prelight.core.reflection_bake import prefiltered
from prelight.core.reflections import texel_directions, texels_towards
from prelight.sync import read_scene, read_settings
from prelight.sync.volumes import read_volumes
from prelight.ui.datablocks import PRELIGHT_PT_object

UP = [(0, 0, 1)]


def test_volumes_confine_the_field_and_set_its_spacing(scene):
    fields.porch()
    volume((-5, -2, 0.2), (1, 2, 2)).rotation_euler.z = 0.5
    volume((-1, -1, 0.5), (2, 1, 1.5), volume_spacing=0.25)
    field = bake(1.0, quality="draft")
    layout = field.layout
    centres, widths = layout.low + layout.cells[:, :3] + layout.cells[:, 3:] / 2, layout.cells[:, 3]
    beyond = np.array([overshoot(box, centres).max(axis=1) for box in layout.volumes])
    assert (beyond.min(axis=0) < widths).all()
    assert widths[beyond[1] < 0].max() == 0.25 and widths.max() == 1
    assert fields.largest_jump(field, (-3, -0.5, 1), (1.9, 0.5, 1.2)) < 0.005
    assert field.light([(40, 0, 1)], UP) == pytest.approx(field.light([(2, 0, 1)], UP), rel=1e-4)


@pytest.mark.parametrize(
    ("low", "high", "cause"),
    [
        ((0, 0, 9), (1, 1, 9), "no size"),
        ((-1, -1, -1), (1, 1, 1), "inside a solid"),
        ((-0.1, -0.1, 3.6), (0.1, 0.1, 3.8), "inside a solid"),
        ((1e5, 0, 0), (1e5 + 2, 2, 2), "far outside"),
    ],
)
@pytest.mark.parametrize("has_another", [False, True])
def test_a_useless_volume_is_named_and_left_out(scene, low, high, cause, has_another):
    scenes.sky(1)
    scenes.box("Rock", 8)
    volume(low, high).name = "Useless"
    if has_another:
        volume((-2, -2, 4.2), (2, 2, 6))
    field = bake(quality="draft", texel_size=1)
    assert [cause in p.cause for p in prelight.last_report().problems if p.subject == "Useless"] == [True]
    assert len(field.layout.volumes) == 1
    assert field.light([(0, 0, 5)], UP) == pytest.approx(1, abs=0.03)


@pytest.mark.parametrize("spacing", [0.01, 1e-30])
@pytest.mark.parametrize("in_volume", [False, True])
def test_too_fine_a_spacing_is_refused_with_one_that_fits(scene, spacing, in_volume):
    fields.porch()
    own = volume((-5, -5, 0), (5, 5, 3), volume_spacing=spacing) if in_volume else None
    with pytest.raises(prelight.PrelightError, match="limit is 500,000") as refusal:
        bake(2.0 if own else spacing)
    assert ("Probe Volume" in str(refusal.value)) == in_volume
    fitting = float(re.search(r"spacing of ([\d.]+)", str(refusal.value))[1])

    def plan(spacing):
        if own:
            own.prelight.volume_spacing = spacing
        settings = read_settings(scene, probe_spacing=spacing)
        return plan_field(read_scene(scene, settings), settings)

    plan(fitting)
    with pytest.raises(prelight.PrelightError):
        plan(0.85 * fitting)


def test_hemispheres_nest_blend_smoothly_and_reach_outside(scene):
    volume(
        (-1, -1, -1),
        (1, 1, 1),
        "hemisphere",
        sky_colour=(0, 0, 4),
        ground_colour=(0, 0, 2),
        sky_axis=(2, 0, 0),
    )
    volume((-5, -5, -5), (5, 5, 5), "hemisphere", sky_colour=(1, 0, 0), ground_colour=(0, 1, 0))
    lights = hemispheres_of(read_volumes(scene, []))
    assert lights.light(np.zeros((6, 3)), AXES)[:, 2] == pytest.approx([4, 2, 3, 3, 3, 3])
    assert lights.light([(3, 0, 0), (4.9, 0, 0), (900, 0, 0)], UP * 3) == pytest.approx(
        np.array([(1, 0, 0)] * 3)
    )
    inward = lights.light(np.linspace((7, 0, 0), (0, 0, 0), 701), UP * 701)[:, 2]
    assert np.diff(inward).min() + 1e-9 >= 0 and np.diff(inward).max() < 0.1
    assert inward[625] == pytest.approx(1.5)


def test_a_fit_finds_the_sky_and_follows_the_bake_until_it_is_edited(scene):
    scenes.sky((0.2, 0.4, 1))
    scenes.plane("Wall", size=400, material=scenes.diffuse(0), rotation=(0, np.pi / 2, 0))
    volume((0.1, -2, -2), (3, 2, 2))
    fitted, edited = (volume((0.5, -1, -1), (2.5, 1, 1), "hemisphere") for _ in range(2))
    fitted.rotation_euler.z = 1
    bake(texel_size=20, quality="draft")
    prelight.fit_hemispheres([fitted, edited])
    edited.prelight.ground_colour = (0.5, 0, 0)
    scenes.sky((1, 0.5, 0))
    bake(texel_size=20, quality="draft")
    lights = api.read_bake(scene, "view").light.hemispheres
    order = [lights.names.index(each.name) for each in (fitted, edited)]
    assert lights.axes[order] == pytest.approx(np.array([(1, 0, 0)] * 2), abs=0.02)
    assert lights.skies[order] == pytest.approx(np.array([(1, 0.5, 0), (0.2, 0.4, 1)]), abs=0.02)
    assert lights.grounds[order] == pytest.approx(np.array([(0, 0, 0), (0.5, 0, 0)]), abs=0.02)
    with pytest.raises(prelight.PrelightError, match='"Wall" is not'):
        prelight.fit_hemispheres([bpy.data.objects["Wall"]])


def test_a_fitted_hemisphere_follows_the_light_set(scene):
    scenes.plane(material=scenes.diffuse(0))
    own = volume((-1, -1, 0.2), (1, 1, 2), "hemisphere")
    scenes.sky(1)
    bake(quality="draft", light_set="Day")
    prelight.fit_hemispheres([own])
    prelight.light_sets().add("Night")
    scenes.sky(0.1)
    bake(quality="draft")
    for name, level in (("Day", 1), ("Night", 0.1)):
        prelight.light_sets().switch(name)
        assert own.prelight.sky_colour[0] == pytest.approx(level, rel=0.1)


def test_a_stray_vertex_does_not_stretch_the_field(scene):
    scenes.sky(1)
    vertices = scenes.plane().data.vertices
    vertices.add(1)
    vertices[-1].co = (500, 500, 500)
    assert bake(quality="draft").layout.size < 10


def test_a_reflection_probe_in_a_solid_is_named(scene):
    scenes.sky(1)
    scenes.box("Rock", 4)
    volume((-1, -1, -1), (1, 1, 1), "reflection").name = "Buried"
    volume((-1, -1, 2.1), (1, 1, 3), "reflection")
    bake(quality="draft")
    assert [problem.subject for problem in prelight.last_report().problems] == ["Buried"]


@pytest.fixture
def two_rooms(scene):
    """A red one and a green one, under a blue sky."""
    scenes.sky((0, 0, 1))
    scenes.plane("Ground", size=16, location=(0, 0, -2.2))
    for x, colour in ((-3, (1, 0, 0)), (3, (0, 1, 0))):
        fields.sealed_room(location=(x, 0, 0))
        scenes.lamp("POINT", (x, 0, 1), energy=100, color=colour)


def test_each_room_and_the_open_air_get_a_hemisphere_once(scene, two_rooms):
    bake(quality="draft")
    assert len(prelight.place_hemispheres()) >= 3 and not prelight.place_hemispheres()
    lights = api.read_bake(scene, "view").light.hemispheres
    light = lights.light([(-3, 0, 0), (-4.9, 1.9, -1.9), (3, 0, 0), (0, 6, 0)], UP * 4)
    assert light / light.sum(axis=1, keepdims=True) == pytest.approx(np.eye(3)[[0, 0, 1, 2]], abs=0.1)


def test_reflections_place_themselves_and_can_be_moved(scene, two_rooms):
    bake(quality="draft", reflections=True)
    placed = api.read_bake(scene, "view").light.reflections
    for x, channel in ((-3, 0), (3, 1)):
        (probe,) = np.flatnonzero(np.abs(placed.positions - (x, 0, 0)).max(axis=1) < 2)
        assert placed.boxes[probe, 0, :3] == pytest.approx((x, 0, 0), abs=0.05)
        assert placed.boxes[probe, 1:, 3] == pytest.approx(2, abs=0.05)
        assert np.flatnonzero(placed.level(0)[probe].mean(axis=(0, 1, 2)) > 1e-3).tolist() == [channel]
    made = prelight.place_reflections()
    assert len(made) == len(placed.positions)
    bpy.data.batch_remove(made[1:])
    made[0].location, made[0].prelight.eye_offset = (3, 0, 0), (0, 1, 0)
    bake(quality="draft")
    assert api.read_bake(scene, "view").light.reflections.positions.tolist() == [[3, 1, 0]]


def test_a_cubemap_shows_the_sky_the_lit_ground_and_an_emitter(scene):
    scenes.sky((0.2, 0.4, 1))
    scenes.plane("Ground", size=30, material=scenes.diffuse((0.5, 0.25, 0.1)))
    scenes.box("Sign", 1, scenes.emitter((0, 0.3, 0)), location=(0, 4, 2))
    volume((-1, -1, 1), (1, 1, 3), "reflection")
    bake(quality="draft", texel_size=1)
    cubemap = api.read_bake(scene, "view").light.reflections.level(0)[0]
    seen = cubemap.reshape(-1, 3)[texels_towards(np.array([(1, 0, 1), (0, -1, -1), (0, 1, 0)], "f4"), 32)]
    assert seen == pytest.approx(np.array([(0.2, 0.4, 1), (0.1, 0.1, 0.1), (0, 0.3, 0)]), abs=0.006)


def test_each_roughness_is_the_mean_under_its_ggx_lobe():
    axis = directions(1)[0].astype("f4")
    levels = prefiltered((1 + texel_directions(64) @ axis)[None, ..., None].repeat(3, -1), Progress())
    u = (np.arange(10_000) + 0.5) / 10_000
    for level, cubemap in enumerate(levels[1:], 1):
        # The lobe, sampled by its half vector. A linear function shrinks by the mean cosine.
        cosines = np.maximum(2 * (1 - u) / (1 + ((level / 4) ** 4 - 1) * u) - 1, 0)
        expected = 1 + (cosines**2).sum() / cosines.sum() * texel_directions(64 >> level) @ axis
        assert np.abs(cubemap[0, ..., 0] - expected).max() < 0.02


def test_an_empty_is_offered_a_role_unless_it_is_a_volume(scene):
    for empty, has_role in ((scenes.place("Kit", None), True), (volume((0, 0, 0), (1, 1, 1)), False)):
        with bpy.context.temp_override(object=empty):
            assert PRELIGHT_PT_object.poll(bpy.context) == has_role
