"""Baked light against closed forms: skies, lamps, bounces and surfaces that pass light.

Soft light is read from a final bake: test_light_noise.py bounds the default's noise.
"""

from math import atan, cos, pi, sin, tan

import numpy as np
import pytest
import scenes
from lightmaps import assert_light, baked, level

pytestmark = pytest.mark.usefixtures("scene")

FLOOR = level((-0.8, -0.35, 0, 0.2, 0.65), (-0.7, 0, 0.3, 0.7))
LAMP = np.array([0.1, -0.05, 1.5])
HEIGHT, DISTANCES = LAMP[2], np.linalg.norm(LAMP - FLOOR, axis=1)
COSINES = HEIGHT / DISTANCES
SIDES = np.concatenate([np.eye(3), -np.eye(3)])


def lit_floor(kind, **settings):
    scenes.plane()
    scenes.lamp(kind, LAMP, **settings)
    return baked(0.05, bounces=0, quality="final").at(FLOOR)


def under_panel(size, radiance, height=HEIGHT, centre=LAMP[:2], points=FLOOR):
    """Integrates `radiance(u, v, tangent)` over a level panel, whose u and v run from -1 to 1."""
    u, v = np.meshgrid(*[(np.arange(200) + 0.5) / 100 - 1] * 2)
    x, y = (centre[k] + 0.5 * size[k] * w - points[:, k, None, None] for k, w in enumerate((u, v)))
    tangents = np.hypot(x, y) / height
    weights = 1 / (height * (1 + tangents**2)) ** 2
    return (radiance(u, v, tangents) * weights).mean(axis=(1, 2)) * size[0] * size[1] / pi


@pytest.mark.parametrize("quality", ["draft", "default", "final"])
def test_a_plain_sky_gives_its_own_colour_all_over_a_convex_body(quality):
    scenes.sky((1, 0.5, 0.25))
    scenes.box(size=1, rotation=(0.3, 0.5, 0.7))
    assert_light(baked(quality=quality).all_over("Box"), [(1, 0.5, 0.25)], 0.01)


def test_a_white_furnace_hides_every_crease():
    scenes.sky()
    scenes.plane(material=scenes.diffuse(1))
    scenes.box(size=0.8, material=scenes.diffuse(1), location=(0, 0, 0.6))
    assert_light(baked(bounces=32).at(FLOOR), 1, 0.02)


@pytest.mark.parametrize(
    ("radius", "is_soft"),
    [(0, True), (0.6, True), (0.6, False)],
)
def test_a_point_lamp_falls_off_as_a_point_a_disc_or_a_ball(radius, is_soft):
    values = lit_floor("POINT", energy=50, shadow_soft_size=radius, use_soft_falloff=is_soft)
    assert_light(values, 50 * COSINES / (4 * pi * pi * (DISTANCES**2 + is_soft * radius**2)), 0.01)


def test_a_spot_fades_smoothly_to_the_rim_of_its_cone():
    values = lit_floor("SPOT", energy=50, shadow_soft_size=0, spot_size=1.2, spot_blend=0.7)
    x = np.clip((COSINES - cos(0.6)) / ((1 - cos(0.6)) * 0.7), 0, 1)
    assert_light(values, 50 * COSINES / (2 * pi * DISTANCES) ** 2 * x * x * (3 - 2 * x), 0.01, 0.003)


@pytest.mark.parametrize("angle", [0, 0.01, 1])
def test_a_sun_gives_its_strength_times_the_cosine(angle):
    values = lit_floor("SUN", rotation=(0.7, 0, 0), energy=3, angle=angle, color=(1, 0.5, 0.1))
    assert_light(values, np.array([(1, 0.5, 0.1)]) * 3 * cos(0.7) / pi, 0.01)


@pytest.mark.parametrize("spread", [pi, 2.2, 1.2, 0.3])
@pytest.mark.parametrize("shape", ["RECTANGLE", "DISK", "ELLIPSE"])
def test_an_area_lamp_sends_its_power_within_its_spread(shape, spread):
    size, half, is_round = (1.2, 1.2 if shape == "DISK" else 0.5), spread / 2, shape != "RECTANGLE"

    def radiance(u, v, tangent):
        slats = np.maximum(tan(half) - tangent, 0) / (tan(half) - half)
        return slats * 10 / (pi * size[0] * size[1]) * ((u * u + v * v < 1) * 4 / pi if is_round else 1)

    values = lit_floor("AREA", energy=10, shape=shape, size=1.2, size_y=0.5, spread=spread)
    expected = under_panel(size, radiance)
    assert values.mean() == pytest.approx(expected.mean(), rel=0.015)
    assert_light(values, expected, 0.02, 0.01 * expected.max())


def test_an_area_lamp_sends_nothing_backwards():
    assert not lit_floor("AREA", rotation=(pi, 0, 0), energy=10).any()


@pytest.mark.parametrize(
    ("kind", "settings", "expected"),
    [
        ("POINT", {"shadow_soft_size": 0}, COSINES / (pi * DISTANCES) ** 2),
        (
            "POINT",
            {"shadow_soft_size": 0.4, "use_soft_falloff": False},
            COSINES * (0.4 / DISTANCES) ** 2 / pi,
        ),
        ("SUN", {"angle": 0.5}, sin(0.25) ** 2),
        ("AREA", {"size": 0.7}, under_panel((0.7, 0.7), lambda *_: 1 / pi)),
    ],
)
def test_without_normalize_a_lamps_strength_sets_its_radiance(kind, settings, expected):
    assert_light(lit_floor(kind, energy=1, normalize=False, **settings), expected, 0.015)


@pytest.mark.parametrize("turn", [0, pi])
def test_a_textured_emitter_lights_from_either_side(turn):
    ramp = np.broadcast_to((np.arange(64)[:, None] + 0.5) / 64, (4, 64, 3))

    def build(tree):
        texture = scenes.node(tree, "TexImage", image=scenes.image(ramp, is_float=True), extension="EXTEND")
        return scenes.node(tree, "Emission", {"Color": texture, "Strength": 2})

    scenes.plane()
    scenes.plane("Panel", material=scenes.material(build), location=(0, 0, 0.5), rotation=(turn, 0, 0))
    points = level((-0.7, 0, 0.7), (-0.7, 0, 0.7))
    expected = under_panel((2, 2), lambda u, *_: 1 + u, 0.5, (0, 0), points)
    assert_light(baked(bounces=0, quality="final").at(points, on="Plane"), expected, 0.03)


@pytest.mark.parametrize("bounces", range(5))
def test_a_closed_emitting_box_gains_one_power_of_its_albedo_with_each_bounce(bounces):
    albedo = np.array([0.8, 0.5, 0.1])
    scenes.box(material=scenes.emitter(albedo=albedo), inward=True)
    values, expected = (
        baked(0.15, bounces=bounces, quality="final").all_over("Box"),
        sum(albedo**k for k in range(bounces + 1)),
    )
    np.testing.assert_allclose(values.mean(axis=0), expected, rtol=0.01)
    assert_light(values, [expected], 0.06)


def sunny_panorama(height, row, column):
    """A grey sky with a sun in one pixel, whose facing light is 1. Returns the direction to it."""
    rise, heading = pi * ((row + 0.5) / height - 0.5), pi * (1 - (column + 0.5) / height)
    pixels = np.full((height, 2 * height, 3), 0.1)
    pixels[row, column] += pi / ((pi / height) ** 2 * cos(rise))
    scenes.panorama(pixels)
    return np.array([cos(rise) * cos(heading), cos(rise) * sin(heading), sin(rise)])


def test_a_panoramas_sun_lights_the_sides_that_face_it():
    towards = sunny_panorama(64, 45, 40)
    scenes.box()
    assert_light(baked(0.2).at(SIDES, SIDES), 0.1 + np.maximum(SIDES @ towards, 0), 0.015)


def test_a_panoramas_sun_is_as_soft_as_linear_interpolation_makes_it():
    towards = sunny_panorama(16, 8, 15)
    scenes.plane(size=3, rotation=(0, pi / 2, 0))
    screen = scenes.plane("Screen", 4, scenes.diffuse(0), location=(4, 0, 2), rotation=(0, pi / 2, 0))
    screen.prelight.role = "shadow_only"
    heights = np.array([-1.4, -1.05, -0.9, -0.4, 0.1, 0.25, 0.6])
    # The sun's rows weigh as a tent, one pixel to each side. The screen hides those above its lower edge.
    x = np.clip(np.array([atan(-z * towards[0] / 4) for z in heights]) / (pi / 16) - 0.5, -1, 1)
    seen = 0.5 + x - x * np.abs(x) / 2
    values = baked(0.05, bounces=0, quality="final").at([(0, 0, z) for z in heights], (1, 0, 0))
    assert_light(values, 0.085 + towards[0] * seen, 0, 0.03)


def under_sheet(material, **settings):
    scenes.lamp("SUN", energy=pi, angle=0)
    scenes.plane(material=scenes.diffuse(0))
    scenes.plane("Sheet", material=material, location=(0, 0, 0.5))
    return baked(quality="final", **settings)


def test_a_cut_out_casts_the_shadow_of_its_alpha():
    alphas = np.array([[1, 0], [0.25, 1]])

    def build(tree):
        pixels = scenes.image(np.dstack([np.zeros((2, 2, 3)), alphas]), is_float=True)
        alpha = scenes.node(tree, "TexImage", image=pixels, interpolation="Closest").outputs["Alpha"]
        return scenes.node(tree, "BsdfPrincipled", {"Alpha": alpha})

    values = under_sheet(scenes.material(build), bounces=0).at(level((-0.5, 0.5), (-0.5, 0.5)))
    assert_light(values, 1 - alphas.T.ravel(), 0.01, 0.002)


@pytest.mark.parametrize("panes", [1, 2, 3])
def test_each_pane_of_glass_tints_the_sun_once(panes):
    tint = np.array([(0.9, 0.5, 0.2)])
    glass = scenes.shader("BsdfTransparent", {"Color": tint[0]})
    for k in range(1, panes):
        scenes.plane("Pane", material=glass, location=(0, 0, 0.5 + 0.1 * k))
    assert_light(under_sheet(glass).at(FLOOR), tint**panes, 0.01)


def test_glass_tints_the_sky_too():
    scenes.sky()
    scenes.plane()
    scenes.box(size=3, material=scenes.shader("BsdfTransparent", {"Color": (0.9, 0.5, 0.2)}))
    assert_light(baked(0.2, bounces=0).at(FLOOR), [(0.9, 0.5, 0.2)], 0.02)


@pytest.mark.parametrize("bounces", [0, 1])
def test_sunlit_cloth_glows_on_its_far_side_which_counts_as_a_bounce(bounces):
    values = under_sheet(scenes.shader("BsdfTranslucent", {"Color": (0.2, 0.5, 0.8)}), bounces=bounces)
    glow = bounces * np.outer(under_panel((2, 2), lambda *_: 1, 0.5, (0, 0)), (0.2, 0.5, 0.8))
    assert_light(values.at(FLOOR), glow, 0.04)
