"""How clean the default quality is where nothing casts a shadow, and so nothing hides noise."""

import numpy as np
import pytest
import scenes
from lightmaps import baked, level
from test_light import LAMP, under_panel

pytestmark = pytest.mark.usefixtures("scene")

GRID = level(*[np.linspace(-0.9, 0.9, 12)] * 2)


def assert_clean(values, expected, share):
    assert np.sqrt(np.mean((values[:, 0] / expected - 1) ** 2)) < share


def test_a_wide_sun_leaves_no_grain():
    scenes.plane()
    scenes.lamp("SUN", rotation=(0.7, 0, 0), energy=np.pi, angle=1)
    assert_clean(baked(0.05).at(GRID), np.cos(0.7), 0.005)


def test_an_area_lamp_leaves_no_grain():
    scenes.plane()
    scenes.lamp("AREA", LAMP, energy=np.pi, size=1)
    assert_clean(baked(0.05).at(GRID), under_panel((1, 1), lambda *_: 1, points=GRID), 0.005)


def test_a_large_close_emitter_leaves_little_grain():
    scenes.plane()
    scenes.plane("Panel", material=scenes.emitter(), location=(0, 0, 0.5))
    assert_clean(baked().at(GRID, on="Plane"), under_panel((2, 2), lambda *_: 1, 0.5, (0, 0), GRID), 0.015)
