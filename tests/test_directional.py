"""The three basis lightmaps and the sun mask."""

from math import cos, pi, radians, sin

import bpy
import meter
import numpy as np
import prelight
import pytest
import scenes
from lightmaps import Lightmap, assert_light, baked, level
from mathutils import Vector
from prelight import api

pytestmark = pytest.mark.usefixtures("scene")

BASIS = np.array([(2, 0, 2**0.5), (-1, 3**0.5, 2**0.5), (-1, -(3**0.5), 2**0.5)]) / 6**0.5
FLOOR = level((-0.6, 0.1, 0.7), (-0.5, 0.4))
ACROSS = np.array([-0.3, -0.04, -1e-3, 1e-3, 0.04, 0.3])


def sun_from(direction, **settings):
    turn = Vector(direction).to_track_quat("Z", "Y").to_euler()
    return scenes.lamp("SUN", rotation=turn, **{"energy": pi, "angle": 0} | settings)


def basis_at(points, normal=(0, 0, 1), on=None):
    """(n, 3 vectors, 3 colours)"""
    return np.stack([Lightmap(f"basis{k}").at(points, normal, on) for k in range(3)], axis=1)


def of_a_sun(direction):
    """The three values under a sun of E = pi, from a direction in the tangent frame."""
    direction = np.divide(direction, np.linalg.norm(direction))
    along = np.maximum(BASIS @ direction, 0)
    return direction[2] * along / along.mean()


def assert_basis(found, expected, share=0.01, floor=1e-3):
    np.testing.assert_allclose(
        found, np.broadcast_to(np.array(expected)[..., None], found.shape), share, floor
    )


def map_uvs(holder, function):
    uvs = holder.data.uv_layers[0].uv
    for uv, loop in zip(uvs, holder.data.loops, strict=True):
        uv.vector = function(*holder.data.vertices[loop.vertex_index].co.xy)


@pytest.mark.parametrize("degrees", [0, 45, 80])
def test_a_sun_lights_each_vector_by_its_cosine_and_a_flat_normal_gets_the_flat_light(degrees):
    direction = (0.6 * sin(radians(degrees)), 0.8 * sin(radians(degrees)), cos(radians(degrees)))
    sun_from(direction)
    scenes.plane()
    flat = baked().at(FLOOR)
    prelight.bake(texel_size=0.1, directional=True)
    assert_basis(basis_at(FLOOR), of_a_sun(direction))
    assert_light(basis_at(FLOOR).mean(axis=1), flat, 0.003)


@pytest.mark.parametrize(
    ("placement", "axes"),
    [
        ({"rotation": (0, 0, pi / 2)}, [(0, 1, 0), (-1, 0, 0)]),
        ({"scale": (-1, 1, 1)}, [(-1, 0, 0), (0, 1, 0)]),
        ({"scale": (1, -3, 1)}, [(1, 0, 0), (0, -1, 0)]),
    ],
    ids=["turned", "mirrored", "mirrored and stretched"],
)
def test_the_frame_follows_each_copy(placement, axes):
    direction = (0.5, 0.3, 0.6)
    sun_from(direction)
    first = scenes.plane(location=(9, 0, 0))
    scenes.place("Copy", first.data, **placement)
    prelight.bake(texel_size=0.1, directional=True)
    assert_basis(basis_at([(9, 0, 0)]), of_a_sun(direction))
    assert_basis(basis_at(FLOOR, np.cross(*axes), "Copy"), of_a_sun(np.array([*axes, (0, 0, 1)]) @ direction))


def test_a_back_has_the_tangent_and_bitangent_of_its_front():
    sun_from((0.5, 0.3, -0.6))
    scenes.plane().prelight.side = "back"
    prelight.bake(texel_size=0.1, directional=True)
    assert_basis(basis_at(FLOOR), of_a_sun((0.5, 0.3, 0.6)))


@pytest.mark.parametrize("axis", [0, 1], ids=["in U", "in V"])
def test_each_side_of_a_mirror_line_has_its_own_frame_right_up_to_the_line(axis):
    direction = np.array([0.5, 0.6, 0.5])
    sun_from(direction)
    map_uvs(scenes.plane(cuts=2), lambda x, y: (x, abs(y)) if axis else (abs(x), y))
    prelight.bake(texel_size=0.09, directional=True)
    points = level([0.2], ACROSS) if axis else level(ACROSS, [0.2])
    mirrored = np.where(np.arange(3) == axis, -direction, direction)
    assert_basis(basis_at(points), [of_a_sun(direction if at > 0 else mirrored) for at in ACROSS])


def test_noisy_light_meets_without_a_step_on_a_mirror_line_in_v():
    scenes.plane("Window", 1, scenes.emitter(strength=20), location=(0.8, 1.5, 0.8), rotation=(1.2, 0, 0))
    scenes.box("Room", 4, scenes.diffuse(0.7), inward=True, location=(0, 0, 1.5))
    map_uvs(scenes.plane(cuts=2), lambda x, y: (x, abs(y)))
    prelight.bake(texel_size=0.1, directional=True, quality="draft")
    north, south = (basis_at(level(np.linspace(-0.9, 0.9, 19), [y]), on="Plane") for y in (1e-4, -1e-4))
    assert north[:, 1].mean() > 1.5 * north[:, 2].mean()
    np.testing.assert_allclose(north, south[:, [0, 2, 1]], rtol=0.02)


def test_sky_and_bounced_light_along_each_vector_agree_with_cycles():
    scenes.sky((0.3, 0.4, 0.6))
    sun_from((-0.3, -0.5, 0.8))
    scenes.plane("Floor", 3, scenes.diffuse(0.3))
    scenes.box("Wall", 1, scenes.diffuse((0.9, 0.3, 0.1)), location=(0, 1.1, 0.75), scale=(3, 0.2, 1.5))
    prelight.bake(texel_size=0.1, directional=True)
    found = basis_at(FLOOR)
    # The meter would see the floor below the horizon, which is no light of the floor's.
    along = np.stack([meter.read(FLOOR, vector, 2048, lift=1e-4) for vector in BASIS], axis=1)
    flat = meter.read(FLOOR, samples=2048)
    along -= 0.3 * flat[:, None] * (1 - 3**-0.5) / 2
    np.testing.assert_allclose(found, along * (flat / along.mean(axis=1))[:, None], rtol=0.05)


def test_asking_for_the_basis_leaves_the_flat_light_as_it_is():
    scenes.sky(0.5)
    sun_from((0.4, 0.2, 0.8), angle=0.1)
    scenes.plane("Floor")
    scenes.box("Crate", 0.5, location=(0, 0, 0.25))
    flat = baked().pages
    directional = baked(directional=True, lock_layout=True).pages
    np.testing.assert_array_equal(flat, directional)
    page = api.read_bake(bpy.context.scene, "view").light.pages[0]
    mean = sum(page[f"basis{k}"] for k in range(3)) / 3
    np.testing.assert_allclose(mean, page["light"], rtol=2e-3, atol=1e-6)


def recombined(points):
    """What a game draws: the page, and the sun times its mask."""
    sun = api.read_bake(bpy.context.scene, "view").light.sun
    mask = Lightmap(channels=slice(3, 4)).at(points)
    return Lightmap().at(points) + mask * sun.irradiance_over_pi * sun.direction[2], mask[:, 0]


@pytest.mark.parametrize("roof", ["opaque", "red glass"])
def test_the_sun_times_its_mask_completes_the_light(roof):
    scenes.sky(0.2)
    sun_from((0.1, 0.2, 0.9), color=(1, 0.8, 0.6), angle=0.2)
    sun_from((-0.9, 0, 0.3), energy=0.5)
    scenes.plane("Floor", 4, scenes.diffuse(0.6))
    glass = scenes.shader("BsdfTransparent", {"Color": (0.9, 0.3, 0.2)})
    scenes.plane("Roof", 1, glass if roof == "red glass" else None, location=(0.1, 0.2, 0.9))
    points = level(np.linspace(-1.5, 1.5, 31))
    whole = baked(quality="final", texel_size=0.15).at(points)
    prelight.bake(quality="final", texel_size=0.15, sun_mask=True)
    light, mask = recombined(points)
    assert_light(light, whole, 0.07)  # Each bake has a noise of 2% in the penumbra.
    assert np.abs(light / whole - 1).mean() < 0.01
    assert mask[0] == 1 and mask[15] == pytest.approx(0.2 * (roof == "red glass"), abs=0.01)


def test_a_live_sun_has_a_mask_and_a_scene_without_a_sun_has_none():
    sun = sun_from((0, 0, 1))
    sun.data.prelight.mode = "bounce_only"
    scenes.sky(0.25)
    scenes.plane()
    prelight.bake(texel_size=0.1, sun_mask=True, directional=True)
    assert_light(recombined(FLOOR)[0], 1.25, 0.005)
    assert_basis(basis_at(FLOOR), [0.25] * 3)
    sun.hide_render = True
    assert_light(baked(sun_mask=True).at(FLOOR), 0.25, 0.005)
    assert not api.read_bake(bpy.context.scene, "view").light.is_sun_apart


def test_no_sun_leaks_through_the_mask_into_a_sealed_room():
    sun_from((0.3, 0.2, 0.8))
    scenes.plane("Ground", 4)
    scenes.box("Shell", 1, location=(0.03, 0.02, 0.45), scale=(1.04, 1.04, 1))
    scenes.box("Room", 1, inward=True, location=(0.03, 0.02, 0.43))
    prelight.bake(texel_size=0.1, sun_mask=True)
    inside = level(0.03 + np.linspace(-0.499, 0.499, 21), 0.02 + np.linspace(-0.499, 0.499, 21))
    assert recombined(inside)[1].max() < 0.01
