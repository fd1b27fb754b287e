"""The controls that leave physics behind."""

from math import pi

import numpy as np
import pytest
import scenes
from lightmaps import Lightmap, assert_light, baked, level

pytestmark = pytest.mark.usefixtures("scene")

FLOOR = level((-0.5, 0.1, 0.6), (-0.4, 0.3), -1)


@pytest.mark.parametrize("strength", [0, 2.5])
def test_bounce_strength_scales_one_lamps_bounces_and_nothing_else(strength):
    scenes.box(inward=True)
    red, _ = (scenes.lamp("POINT", energy=40, color=colour) for colour in ((1, 0, 0), (0, 1, 0)))
    direct = baked(bounces=0).at(FLOOR)
    bounced = baked().at(FLOOR) - direct
    red.data.prelight.bounce_strength = strength
    assert_light(baked().at(FLOOR), direct + bounced * (strength, 1, 0), 0.02)


def test_a_lamp_fades_out_at_its_range_as_in_gltf():
    scenes.plane(size=6)
    scenes.lamp("POINT", (0, 0, 1), energy=4 * pi**2, shadow_soft_size=0).data.prelight.range = 2
    points = level((0, 0.7, 1.3, 1.9, 2.6))
    distances = np.hypot(points[:, 0], 1)
    assert_light(baked(0.05).at(points), np.maximum(1 - (distances / 2) ** 4, 0) / distances**3, 0.01, 1e-4)


def test_the_emission_boost_scales_the_light_of_emitters():
    scenes.box(material=scenes.emitter(albedo=0.5), inward=True)
    assert_light(baked(0.2, bounces=1, emission_boost=3).at(FLOOR), 4.5, 0.02)


def test_minimum_ambient_raises_dark_places_and_leaves_bright_ones():
    scenes.sky(0.5)
    scenes.box("Vault", inward=True)
    scenes.plane("Yard", location=(0, 0, 1.5))
    light = baked(minimum_ambient=0.1)
    assert_light(light.at(FLOOR), 0.1, 0.005)
    assert_light(light.at([(0, 0, 1.5)]), 0.5, 0.005)


def openness_by_a_wall(distances, radius):
    """Directions that reach the wall within the radius cover a segment of the unit disc."""
    angle = np.arccos(np.minimum(distances / radius, 1))
    return 1 - (angle - np.sin(angle) * np.cos(angle)) / pi


def test_occlusion_is_a_map_of_its_own_or_darkens_all_but_the_lamps():
    scenes.sky(0.5)
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane("Floor", 4, scenes.diffuse(0))
    scenes.box("Wall", 1, scenes.diffuse(0), location=(-0.5, 0, 1), scale=(1, 4, 2))
    points = level((0.1, 0.3, 0.5, 0.7, 1.2))
    expected = openness_by_a_wall(points[:, 0], 0.8)
    plain = baked(0.05).at(points)
    assert_light(baked(0.05, occlusion="map", occlusion_radius=0.8).at(points), plain, 1e-6)
    assert_light(Lightmap("occlusion").at(points), expected, 0.025)
    darkened = baked(0.05, occlusion="multiply", occlusion_radius=0.8, occlusion_strength=0.5).at(points)
    assert_light(darkened - 1, (plain - 1) * (0.5 + 0.5 * expected[:, None]), 0.025)


def test_diagnostics_part_the_direct_light_and_mark_buried_texels():
    scenes.sky(0.25)
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane("Floor", 8, scenes.diffuse(0))
    scenes.box("Crate", 1, scenes.diffuse(0), location=(0, 0, 0.3))
    baked(diagnostics=True)
    assert_light(Lightmap("direct").at([(3, 3, 0)]), 1, 0.002)
    assert_light(Lightmap("validity").at([(3, 3, 0), (0, 0, 0)]), [1, 0], 0)
