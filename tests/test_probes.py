"""The light field, against closed forms and Cycles."""

import bpy
import fields
import meter
import numpy as np
import prelight
import pytest
import scenes
from fields import AXES, bake, directions
from lightmaps import Lightmap
from prelight.core.light_field import BLENDED, CORNERS, CUBE, FILLED, MOVED, OCTANTS

RANDOM = np.random.default_rng(0)


def light_at(point, normals=AXES):
    return prelight.probe_light(np.broadcast_to(point, np.shape(normals)), normals)


@pytest.fixture
def black_ground(scene):
    scenes.plane("Ground", size=4000, material=scenes.diffuse(0))
    fields.volume((-3, -3, 0.1), (3, 3, 3))
    return lambda **settings: bake(texel_size=100, **settings)


def test_a_sky_over_black_ground_gives_each_form_of_its_closed_form(black_ground):
    colour, normals = np.array([0.2, 0.5, 1.0]), directions(50)
    scenes.sky(colour)
    field = black_ground()
    assert light_at((0.3, 1, 1.2), normals) == pytest.approx((1 + normals[:, 2:]) / 2 * colour, abs=0.012)
    values = field.layout.look_up([(0.3, 1, 1.2)], field.values)[0]
    assert values[OCTANTS] == pytest.approx(CORNERS[:, 2:] * colour, abs=0.01)
    cubes = field.ambient_cubes(0.7)
    assert cubes.faces.shape == (10, 10, 6, 6, 3)
    assert np.abs(cubes.faces - (1 + AXES[:, 2:]) / 2 * colour).max() < 0.012


@pytest.mark.parametrize("kind", ["POINT", "AREA"])
def test_a_lamp_is_in_the_probes_by_its_direction(black_ground, kind):
    lamp = scenes.lamp(kind, (12, -9, 20), energy=5000)
    field = black_ground(bounces=0)
    away = np.array(lamp.location) - (0, 0, 1)
    distance = np.linalg.norm(away)
    facing = 5000 / (np.pi**2 * distance**2) * (away[2] / distance if kind == "AREA" else 1 / 4)
    values = field.layout.look_up([(0, 0, 1)], field.values)[0, :, 0]
    assert values[CUBE] == pytest.approx(facing * np.maximum(AXES @ away / distance, 0), rel=0.02, abs=1e-4)
    assert values[OCTANTS] == pytest.approx(2 * facing * (CORNERS == (1, 0, 1)).all(axis=1), rel=0.02)
    assert light_at((0, 0, 1), [away]) == pytest.approx(facing, rel=0.07)


def test_harmonics_never_go_negative_whatever_the_gains(scene):
    scenes.plane("Floor", size=4, material=scenes.diffuse(0))
    scenes.lamp("POINT", (1, 0, 1), energy=50).lightgroup = "Left"
    scenes.lamp("POINT", (-1, 0.5, 1), energy=50, color=(1, 0.2, 0.1)).lightgroup = "Right"
    bake(1.0, quality="draft")
    x, y, z = directions(2000).T
    basis = np.array([0 * x + 1, y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y]).T
    basis *= np.sqrt(np.array([1, 3, 3, 3, 15, 15, 5 / 4, 15, 15 / 4]) / (4 * np.pi))
    for strength in (1, 0, 7):
        prelight.light_group("Left").strength = strength
        field = prelight.light_field()
        least, mean = (basis @ field.harmonics).min(axis=1), field.harmonics[:, 0] * basis[0, 0]
        assert (basis @ field.values[:, :9]).min() < 0
        assert (least >= -1e-4 * mean).all() and np.median(least / mean) < 0.02


def test_the_sun_is_left_out_but_for_its_bounce_and_its_visibility(scene):
    scenes.plane("Ground", size=40, material=scenes.diffuse(0.5))
    scenes.box("Roof", 1, scenes.diffuse(0), location=(-10, 0, 4), scale=(8, 8, 0.1))
    scenes.lamp("SUN", energy=np.pi)
    fields.volume((-12, -2, 0.1), (8, 2, 2))
    field = bake(texel_size=1)
    assert light_at((6, 0, 0.5), AXES[4:])[:, 0] == pytest.approx([0, 0.5], abs=0.02)
    assert field.layout.look_up([(6, 0, 1), (-10, 0, 1)], field.sun_visibility) == pytest.approx(
        [1, 0], abs=1e-5
    )


@pytest.mark.parametrize(
    ("rotation", "spacing"),
    [((0, 0, 0), 2), ((0, 0, 0.5), 7), *((RANDOM.uniform(0, 3, 3), s) for s in (1.3, 2, 3))],
)
def test_no_light_crosses_a_wall_at_any_angle(scene, rotation, spacing):
    fields.outdoors()
    fields.sealed_room(rotation=rotation)
    field = bake(spacing, quality="draft")
    inside, outside = fields.on_both_sides(50_000, rotation)
    assert field.light(outside, outside).min() > 0.25
    assert field.light(inside, directions(len(inside))).max() < 0.0025
    assert (field.layout.states == MOVED).any()


def test_a_round_room_and_one_with_walls_of_no_thickness_are_dark_too(scene):
    fields.outdoors()
    scenes.sphere(radius=2.6, segments=24, location=(-3, 0, 0))
    scenes.sphere(radius=2.5, segments=24, location=(-3, 0, 0)).data.flip_normals()
    scenes.box("Thin", 3, inward=True, location=(3, 0, 0))
    field = bake(quality="draft")
    around = directions(20_000)
    for points in (2.45 * around - (3, 0, 0), np.clip(2 * around, -1.499, 1.499) + np.array([3, 0, 0])):
        assert field.light(points, around).max() < 0.0025


@pytest.mark.parametrize(("segments", "spacing"), [(32, 8), (96, 16)])
def test_a_round_room_within_one_wide_cell_is_dark(scene, segments, spacing):
    fields.outdoors()
    scenes.sphere(radius=2.1, segments=segments)
    scenes.sphere(radius=2, segments=segments).data.flip_normals()
    points = 1.97 * fields.directions(2000)
    assert fields.bake(spacing).light(points, fields.directions(2000, seed=1)).max() < 0.01


def test_a_level_of_no_size_gets_the_sky(scene):
    scenes.sky(0.5)
    scenes.plane().data.vertices.foreach_set("co", np.zeros(12))
    prelight.bake(reflections=True)
    np.testing.assert_allclose(light_at((0, 0, 1)), 0.5, rtol=0.01)


def test_a_lit_room_keeps_its_own_colour_up_to_the_wall(scene):
    fields.outdoors()
    fields.sealed_room(rotation=(0, 0, 0.4))
    scenes.lamp("POINT", energy=100, color=(1, 0, 0))
    inside, outside = fields.on_both_sides(5000, (0, 0, 0.4))
    light = bake(quality="draft").light(inside, -inside)
    assert light[:, 0].min() > 0.2 and light[:, 1:].max() < 1e-3
    # A little way into the wall, too.
    assert (prelight.probe_light(inside * (1.01, 1.01, 1), -inside)[:, 1] < 1e-3).mean() > 0.95
    assert prelight.probe_light(outside, outside)[:, 2].min() > 0.25


def test_light_has_no_jump_between_cells_of_different_size(scene):
    fields.porch()
    field = bake()
    assert len(np.unique(field.layout.cells[:, 3])) >= 3 and (field.layout.states == BLENDED).any()
    for start, end in RANDOM.uniform((-5.5, -5.5, 0.05), (5.8, 5.5, 2.8), (20, 2, 3)):
        assert fields.largest_jump(field, start, end) < 0.005


def test_cells_are_finer_where_light_changes_and_never_over_the_spacing(scene):
    fields.porch()
    layout = bake(1.7).layout
    centres, widths = layout.low + layout.cells[:, :3] + layout.cells[:, 3:] / 2, layout.cells[:, 3]
    assert widths.max() == pytest.approx(1.7)
    assert widths[np.linalg.norm(centres - (4, 1.5, 2.2), axis=1).argmin()] < 0.5
    assert widths[np.linalg.norm(centres - (-3.5, 0, 3), axis=1).argmin()] == widths.max()


@pytest.mark.slow
def test_it_agrees_with_cycles(scene):
    fields.porch()
    scenes.box("Glow", 0.6, scenes.emitter((0.2, 1, 0.3), 3), location=(2, -3, 1))
    scenes.box("Red", 1, scenes.diffuse((0.8, 0.1, 0.1)), location=(-1, 2, 1), scale=(0.2, 3, 2))
    points, normals = RANDOM.uniform((-5, -5, 0.1), (5.5, 5, 2.8), (200, 3)), directions(200)
    light = bake(texel_size=0.15).light(points, normals) @ meter.BRIGHTNESS
    truth = meter.read(points, normals, 1024) @ meter.BRIGHTNESS
    is_open = truth > 0.01
    assert np.median(np.abs(light[is_open] / truth[is_open] - 1)) < 0.07
    assert light[is_open].mean() == pytest.approx(truth[is_open].mean(), rel=0.04)


def test_a_wall_a_vertex_lit_crate_and_a_figure_get_the_same_light(scene):
    scenes.sky((0.5, 0.7, 1))
    scenes.plane("Ground", size=30, material=scenes.diffuse((0.5, 0.4, 0.2)))
    scenes.box("Wall", 1, location=(-2, 0.1, 1), scale=(1, 0.2, 2))
    crate = scenes.box("Crate", 0.4, location=(0, 0.2, 1))
    prelight.set_role(crate, "vertex")
    prelight.set_role(scenes.sphere("Figure", 0.4, location=(2, 0, 1)), "probe_lit")
    bake(texel_size=0.2)
    stored = prelight.api.read_bake(scene, "view")
    index, copy = next((k, c) for k, c in enumerate(stored.snapshot.copies) if c.name == "Crate")
    rows = stored.light.vertices.layout.rows(index, copy.mesh)
    on_crate = stored.light.vertices.flat[rows[stored.snapshot.meshes[copy.mesh].normals[..., 1] < -0.9]]
    figure = light_at((2, 0, 1), [(0, -1, 0)])[0]
    assert figure == pytest.approx(Lightmap().at((-2, 0, 1), (0, -1, 0))[0], rel=0.05)
    assert figure == pytest.approx(on_crate.mean(axis=0), rel=0.05)


def test_a_probe_lit_object_brings_a_field_and_casts_no_shadow(scene):
    scenes.sky(1)
    scenes.plane("Floor", size=4)
    prelight.set_role(scenes.box("Figure", 2, location=(0, 0, 1.1)), "probe_lit")
    prelight.bake(texel_size=0.4, quality="draft")
    assert light_at((0, 0, 0.05), [(0, 0, 1)]) == pytest.approx(1, abs=0.03)
    assert Lightmap().at((0, 0, 0)) == pytest.approx(1, abs=0.01)


def test_a_look_up_in_a_solid_or_far_away_gives_the_nearest_light(scene):
    scenes.sky(1)
    scenes.box("Rock", 9)
    field = bake(1.5, quality="draft")
    assert (field.layout.states == FILLED).any()
    points = np.vstack([RANDOM.uniform(-4.5, 4.5, (2000, 3)), 1e6 * directions(100), [(np.nan, np.inf, 0)]])
    assert field.layout.look_up(points, field.values[:, OCTANTS]).mean(axis=(1, 2)).min() > 0.4


def test_groups_add_up_and_switch(scene):
    fields.porch()
    points, normals = RANDOM.uniform((0, -4, 0.2), (5, 4, 1.5), (300, 3)), directions(300)
    whole = bake(quality="draft").light(points, normals)
    bpy.data.objects["Point"].lightgroup = "Lamp"
    assert np.median(np.abs(bake(quality="draft").light(points, normals) / whole - 1)) < 0.03
    prelight.light_group("Lamp").is_on = False
    switched_off = prelight.probe_light(points, normals)
    bpy.data.objects.remove(bpy.data.objects["Point"])
    assert switched_off.mean() == pytest.approx(bake(quality="draft").light(points, normals).mean(), rel=0.04)
    assert switched_off.mean() < 0.8 * whole.mean()


def test_probes_alone_are_rebaked_and_survive_the_file(scene, tmp_path):
    scenes.sky(1)
    scenes.plane("Floor", size=4)
    bake(quality="draft")
    scenes.sky(2)
    prelight.bake(only_probes=True, probe_spacing=1.0)
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "level.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(tmp_path / "level.blend"))
    assert light_at((0, 0, 0.5), [(0, 0, 1)]) == pytest.approx(2, rel=0.03)
    assert Lightmap().at((0, 0, 0)) == pytest.approx(1, abs=0.01)


def test_the_same_field_comes_from_any_thread_count_and_far_from_the_origin(scene):
    fields.porch()
    first, second = (bake(quality="draft", threads=threads) for threads in (1, 3))
    assert np.array_equal(first.values, second.values)
    for each in scene.objects:
        each.location.x += 65536
    points, normals = RANDOM.uniform((-5, -5, 0.1), (5, 5, 2.8), (300, 3)), directions(300)
    moved = bake(quality="draft").light(points + np.array([65536, 0, 0]), normals)
    assert np.median(np.abs(moved / first.light(points, normals) - 1)) < 0.03


def test_the_minimum_ambient_reaches_a_dark_room(scene):
    fields.outdoors()
    fields.sealed_room()
    bake(quality="draft", minimum_ambient=0.05)
    assert light_at((0.5, 0, 0)) == pytest.approx(0.05, rel=1e-3)


@pytest.mark.parametrize("role", ["probe_lit", "shadow_only"])
def test_probes_without_a_level_are_refused(scene, role):
    scenes.sky(1)
    prelight.set_role(scenes.box(), role)
    with pytest.raises(prelight.PrelightError, match="role Lightmap or Vertex"):
        bake()


def test_a_look_up_names_what_it_lacks(scene):
    scenes.sky(1)
    scenes.plane()
    prelight.bake(texel_size=0.5, quality="draft")
    with pytest.raises(prelight.PrelightError, match="no light field"):
        light_at((0, 0, 1))
    bake(quality="draft")
    with pytest.raises(prelight.PrelightError, match=r"shape \(n, 3\)"):
        prelight.probe_light([(0, 0, 1)], AXES)
    assert prelight.probe_light(np.empty((0, 3)), np.empty((0, 3))).shape == (0, 3)
