"""Final bakes of small scenes with no closed form, against converged Cycles."""

from math import pi

import meter
import numpy as np
import pytest
import scenes
from lightmaps import UP, assert_light, baked, level

pytestmark = pytest.mark.usefixtures("scene")

FLOOR = level((-0.75, -0.3, 0.25, 0.7), (-0.7, 0, 0.6))


def assert_as_in_cycles(points=FLOOR, normals=UP, share=0.04, bounces=4, texel_size=0.05):
    values = baked(texel_size, bounces=bounces, quality="final").at(points, normals)
    truth = meter.read(points, normals, samples=16384, bounces=bounces)
    assert_light(values, truth, share, 0.005 * truth.max())
    assert values.mean() == pytest.approx(truth.mean(), rel=0.02)


@pytest.mark.parametrize("bounces", [0, 2])
def test_the_meter_reads_a_closed_emitting_box(bounces):
    scenes.box(material=scenes.emitter(albedo=0.5), inward=True)
    assert_light(meter.read([(0.2, 0.3, -1)], bounces=bounces), 2 - 0.5**bounces, 0.02)


@pytest.mark.parametrize("bounces", [1, 4])
def test_colour_bleeds_in_a_lamplit_room(bounces):
    scenes.box(material=scenes.diffuse(0.7), inward=True, location=(0, 0, 1))
    scenes.box("Shelf", 1, scenes.diffuse((0.8, 0.1, 0.1)), location=(0.5, 0, 0.7), scale=(0.7, 1.2, 0.2))
    scenes.lamp("AREA", (-0.2, 0, 1.9), energy=20, size=0.6)
    points = np.concatenate([FLOOR, np.add(FLOOR, (0, 0, 2))])
    assert_as_in_cycles(points, np.repeat([UP, (0, 0, -1)], len(FLOOR), axis=0), 0.05, bounces, 0.1)


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("AREA", {"shape": "DISK", "size": 0.8, "spread": 1.0}),
        ("AREA", {"shape": "RECTANGLE", "size": 0.8, "size_y": 0.3, "spread": 1.0}),
        ("SPOT", {"spot_size": 1.4, "spot_blend": 0.5, "shadow_soft_size": 0.3}),
        ("POINT", {"shadow_soft_size": 0.5}),
    ],
)
def test_a_tilted_and_stretched_lamp_lights_a_floor(kind, settings):
    scenes.plane()
    scenes.lamp(kind, (0, -0.3, 1.4), (0.25, 0.1, 0.6), energy=20, **settings).scale = (1.4, 0.8, 1)
    assert_as_in_cycles(share=0.02, bounces=0)


def test_a_small_emitter_casts_a_soft_shadow():
    scenes.plane()
    scenes.box("Bulb", 0.2, scenes.emitter((1, 0.5, 0.2), 40), location=(0, 0, 1.2), rotation=(0.4, 0.3, 0))
    scenes.plane("Card", 0.4, location=(0.2, 0, 0.8))
    assert_as_in_cycles()


def test_many_lamps_add_up():
    scenes.plane()
    random = np.random.default_rng(1)
    for k in range(120):
        place, turn = random.uniform((-2, -2, 0.4), (2, 2, 1.5)), random.normal(0, 0.4, 3)
        scenes.lamp(("POINT", "SPOT", "AREA")[k % 3], place, turn, energy=1, color=random.random(3))
    assert_as_in_cycles(share=0.05, bounces=0)


def test_a_turned_panorama_lights_the_sunny_and_the_shaded_sides():
    pixels = np.random.default_rng(2).random((8, 16, 3)).repeat(8, 0).repeat(8, 1) ** 3
    pixels[41:43, 30] = 3000
    pixels[34:38, 90:96] = (9, 12, 20)
    scenes.panorama(pixels, (0.1, 0, 2.3))
    scenes.box(size=1)
    sides = np.concatenate([np.eye(3), -np.eye(3)])
    assert_as_in_cycles(sides / 2, sides, 0.02)


def test_light_passes_through_a_lampshade_of_cloth():
    def build(tree):
        sides = (
            scenes.node(tree, kind, {"Color": (0.8, 0.6, 0.3)}) for kind in ("BsdfDiffuse", "BsdfTranslucent")
        )
        return scenes.node(tree, "MixShader", dict(enumerate((0.6, *sides))))

    scenes.plane()
    scenes.box("Shade", 0.6, scenes.material(build), location=(0, 0, 0.9), rotation=(0, 0, pi / 5))
    scenes.lamp("POINT", (0, 0, 0.9), energy=30, shadow_soft_size=0.05)
    assert_as_in_cycles(share=0.05)


def test_faces_back_to_back_bounce_light_as_one_sheet_does():
    """Cycles cannot judge the pair itself: a ray that leaves one face stops at the other."""
    scenes.sky()
    scenes.plane()
    scenes.plane("Top", 1, location=(0, 0, 0.6))
    truth = meter.read(FLOOR, samples=16384)
    scenes.plane("Bottom", 1, location=(0, 0, 0.6), rotation=(pi, 0, 0))
    assert_light(baked(quality="final").at(FLOOR), truth, 0.03)
