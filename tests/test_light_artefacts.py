"""What other bakers leave to the artist: leaks, halos, seams and facets."""

from math import cos, pi, sin

import bpy
import layouts
import numpy as np
import pytest
import scenes
from bakes import add_lamp, lamp_light
from lightmaps import assert_light, baked, level

pytestmark = pytest.mark.usefixtures("scene")


def add_tube(is_smooth):
    points, quads = layouts.tube(height=1, sides=16, rings=1)
    points, welded = np.unique(points.round(6) + 0.0, axis=0, return_inverse=True)
    mesh = bpy.data.meshes.new("Tube")
    mesh.from_pydata(points, [], welded.ravel()[quads].tolist(), shade_flat=not is_smooth)
    scenes.place("Tube", mesh)


@pytest.mark.parametrize(
    ("location", "rotation"),
    [((0.03, 0.02, 0), (0, 0, 0)), ((0, 0, 0), (0.4, 0.3, 0.9)), ((9000, -7000, 300), (0, 0, 0.6))],
    ids=["upright", "turned", "far"],
)
@pytest.mark.parametrize("thickness", [0.3, 0.004, 0])
def test_no_daylight_enters_a_sealed_room(thickness, location, rotation):
    scenes.sky()
    scenes.lamp("SUN", rotation=(0.8, 0.3, 0), energy=20)
    stage = scenes.place("Stage", None, location, rotation)
    scenes.box("Room", inward=True, location=(0.013, 0.031, 0.6)).parent = stage
    scenes.plane("Ground", 4).parent = stage
    if thickness:
        scenes.box("Walls", 2 + 2 * thickness, location=(0.013, 0.031, 0.6)).parent = stage
    light = baked(0.15)
    bpy.context.view_layer.update()
    frame = np.array(stage.matrix_world)[:3]
    steps = np.linspace(-0.998, 0.998, 21)
    inside = level(steps + 0.013, steps + 0.031) @ frame[:, :3].T + frame[:, 3]
    assert light.all_over("Ground").max() > 1
    assert light.all_over("Room").max() < 1e-3
    assert light.at(inside, frame[:, 2], "Ground").max() < 1e-3


# Each corner of an L-shaped room, and the way that it moves as the walls grow outward.
CORNERS = np.array([(-1, -1), (1, -1), (1, 0.1), (0.2, 0.1), (0.2, 1), (-1, 1)])
OUTWARD = np.array([(-1, -1), (1, -1), (1, 1), (1, 1), (1, 1), (-1, 1)])


def add_shell(name, outline, top):
    count, mesh = len(outline), bpy.data.meshes.new(name)
    points = [(*corner, height) for height in (-0.2, top) for corner in outline]
    walls = [(k, (k + 1) % count, (k + 1) % count + count, k + count) for k in range(count)]
    mesh.from_pydata(points, [], [*walls, range(count, 2 * count), range(count)[::-1]])
    return scenes.place(name, mesh)


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("thickness", [0, 0.004, 0.06, 0.13])
def test_no_daylight_shows_on_the_floor_right_up_to_a_thin_wall_and_its_corners(thickness, seed):
    random = np.random.default_rng(seed)
    turn, shift = random.uniform(0, pi) * (seed > 0), random.uniform(0, 0.15, 2)

    def outline(growth):
        return (CORNERS + growth * OUTWARD) @ [(cos(turn), sin(turn)), (-sin(turn), cos(turn))] + shift

    scenes.sky()
    scenes.lamp("SUN", rotation=(0.1, 0.05, 0), energy=20)
    scenes.plane("Ground", 4)
    add_shell("Room", outline(0), 1.5).data.flip_normals()
    if thickness:
        add_shell("Walls", outline(thickness), 1.5 + thickness)
    light, rim = baked(0.15), outline(-0.001)
    along = np.linspace(rim, np.roll(rim, 1, axis=0), 40).reshape(-1, 2)
    assert light.at(np.pad(along, ((0, 0), (0, 1))), on="Ground").max() < 1e-3
    assert light.all_over("Room").max() < 1e-3
    # The price is a shadow outside, which must stay thin.
    assert light.at(np.pad(outline(thickness + 0.4), ((0, 0), (0, 1)))[3], on="Ground").min() > 5


def test_no_daylight_creeps_under_a_thick_wall():
    scenes.lamp("SUN", rotation=(0.8, 0.3, 0), energy=20)
    scenes.plane("Ground", 4)
    scenes.box("Room", 2, inward=True, location=(0.013, 0.031, 0.6))
    scenes.box("Walls", 2.6, location=(0.013, 0.031, 0.6))
    assert baked().at(level((-0.986, 0, 1.012), (-0.968, 0.3, 1.03))).max() < 1e-3


@pytest.mark.parametrize("turn", [0, 0.5])
def test_a_box_sunk_in_the_floor_has_no_dark_halo(turn):
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane(size=3)
    scenes.box(size=1, location=(0.02, 0.04, 0.1), rotation=(0, 0, turn))
    beside = level((-0.55, -0.502, 0.502, 0.52), np.linspace(-0.45, 0.45, 7))
    turned = beside @ [(cos(turn), sin(turn), 0), (-sin(turn), cos(turn), 0), (0, 0, 1)] + (0.02, 0.04, 0)
    assert_light(baked(bounces=0).at(turned), 1, 0.03)


def test_an_inside_out_prop_draws_no_halo_on_the_ground():
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane(size=3)
    scenes.box(size=0.6, location=(0.02, 0.04, 0.2)).data.flip_normals()
    assert_light(baked(bounces=0).at(level((-0.285, 0.325, 0.36), (-0.1, 0, 0.13))), 1, 0.03)


def test_a_lamp_buried_in_a_box_does_not_leak_onto_the_ground():
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.lamp("POINT", location=(0.02, 0.04, 0.2), energy=100)
    scenes.plane(size=3)
    scenes.box(size=0.6, location=(0.02, 0.04, 0.2))
    assert_light(baked(bounces=0).at(level((-0.285, 0.325, 0.36), (-0.1, 0, 0.13))), 1, 0.03)


@pytest.mark.parametrize("strength", [0, 50], ids=["dark", "glowing"])
def test_what_lies_under_a_close_lid_stays_under_it(strength):
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane(size=3)
    scenes.plane("Lid", 1, scenes.emitter(strength=strength), location=(0.02, 0.04, 0.002))
    beside = level((-0.55, -0.51, 0.55, 0.58), (-0.1, 0, 0.13))
    values = baked(bounces=0).at(beside, on="Plane")
    # The slit itself lets out about a hundredth of the glow over the first texel.
    assert 0.97 < values.min() <= values.max() < 1.03 + strength / 100


@pytest.mark.parametrize("gap", [0, 1e-5, 2e-4])
def test_a_face_just_under_its_duplicate_is_lit_too(gap):
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane(size=2)
    scenes.plane(size=2, location=(0, 0, gap)).prelight.role = "shadow_only"
    assert_light(baked(bounces=0).at(level((-0.5, 0.3), (-0.2, 0.6))), 1, 0.01)


@pytest.mark.parametrize("page_size", [256, 16], ids=["on one page", "between pages"])
def test_modular_pieces_meet_without_a_seam(page_size):
    add_lamp()
    tile = scenes.plane("West", 1, location=(-0.5, 0, 0))
    scenes.place("East", tile.data, (0.5, 0, 0), (0, 0, pi / 2)).prelight.texel_scale = 0.7
    light, joint = baked(page_size=page_size), level([0], np.linspace(-0.5, 0.5, 21))
    assert len(light.pages) == (2 if page_size == 16 else 1)
    assert_light(light.at(joint, on="West"), light.at(joint, on="East"), 0.005)
    assert_light(light.at(joint), [lamp_light(point) for point in joint], 0.02)


def test_a_mesh_that_spans_pages_shows_no_seam():
    add_lamp()
    scenes.plane(size=4, cuts=4)
    light, along = baked(page_size=24), np.linspace(-1.9, 1.9, 9)
    assert len(light.pages) > 1
    before, after = (level(np.add((-1, 0, 1), step), along) for step in (-1e-3, 1e-3))
    for axes in ([0, 1, 2], [1, 0, 2]):
        assert_light(light.at(before[:, axes]), light.at(after[:, axes]), 0.007)


def around(turns, height=0.5):
    normals = np.column_stack([np.cos(turns), np.sin(turns), 0 * turns])
    return np.add(normals, (0, 0, height)), normals


def test_a_cylinder_shows_no_seam_where_it_is_cut():
    scenes.sky(0.2)
    for turn in (0, 2, 4):
        scenes.lamp("POINT", (2 * cos(turn), 2 * sin(turn), 1), energy=40, shadow_soft_size=0.3)
    add_tube(is_smooth=True)
    light = baked()
    for height in (0.15, 0.5, 0.8):
        before, after = (around(np.arange(16) * pi / 8 + step, height) for step in (-1e-3, 1e-3))
        assert_light(light.at(*before), light.at(*after), 0.015)


def test_a_smooth_mesh_shows_no_facets_up_to_its_terminator():
    scenes.lamp("SUN", rotation=(0, pi / 2, 0.13), energy=pi, angle=0)
    add_tube(is_smooth=True)
    turns = np.linspace(-2, 2, 81)
    assert_light(baked(0.05, bounces=0).at(*around(turns)), np.maximum(np.cos(turns - 0.13), 0), 0, 0.025)


def test_a_flat_shaded_mesh_keeps_its_facets():
    scenes.lamp("SUN", rotation=(0, pi / 2, 0), energy=pi, angle=0)
    add_tube(is_smooth=False)
    middles = (np.arange(-4, 4) + 0.5) * pi / 8
    light = baked(0.05, bounces=0)
    # As near to the facets' edges as a look-up can be without reading across them.
    for step in (-0.11, 0.11):
        assert_light(light.at(*around(middles + step)), np.cos(middles), 0.01)


@pytest.mark.parametrize("turn", [0, pi], ids=["duplicates", "back to back"])
def test_coplanar_faces_do_not_shadow_each_other(turn):
    scenes.sky()
    scenes.plane("First")
    scenes.plane("Second", rotation=(turn, 0, 0))
    light = baked(0.2)
    assert_light(np.concatenate([light.all_over("First"), light.all_over("Second")]), 1, 0.01)
