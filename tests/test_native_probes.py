"""The probes' entry points, on sound arrays and damaged ones. No `bpy`, so this runs under the sanitizers."""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from prelight.core import _native
from prelight.core.boxes import upright_boxes
from prelight.core.errors import PrelightError
from prelight.core.field_bake import PLACED_ARRAYS, PROBE
from prelight.core.light_field import FieldLayout
from test_native_solver import WILD, create, solve, sound

SIGNALS = {"signals": np.zeros(2, np.int32)}
FIELD = SIGNALS | {
    "root": np.array([-2.1, -2.2, -1.1, 8], "f4"),
    "volumes": np.array([0, 0, 0.5, 2, 2, 1.5, *np.eye(3).ravel(), 1], "f4"),
    "most_cells": np.array([150], "u4"),
}
RANDOM = np.random.default_rng(0)


@pytest.fixture(scope="module")
def solver():
    made = create(sound())
    solve(sound(), solver=made)
    return made


@pytest.fixture(scope="module")
def layout(solver):
    placed = _native.place_field(FIELD, 2, solver, 0)[1]
    arrays = {
        name: np.frombuffer(placed[name], row) for name, row in PLACED_ARRAYS.items() if name != "light"
    }
    box = upright_boxes([-2, -2, -1], [2, 2, 2])
    return FieldLayout(
        FIELD["root"][:3].astype(float), 8, 1, box, rooms=box, room_centres=box[:, 0], **arrays
    )


def test_a_look_up_between_corners_finds_its_own_position(layout):
    points = RANDOM.uniform((-2, -2, 1.95), (2, 2, 2), (500, 3))
    assert np.median(np.abs(layout.look_up(points, layout.positions) - points)) < 1e-5
    assert len(layout.walls) and len(layout.cells) < 200


@pytest.mark.parametrize("name", ["nodes", "walls", "corners", "volumes"])
def test_a_damaged_field_is_refused_or_read_within_its_arrays(layout, name):
    points, refusals = RANDOM.uniform(-3, 3, (300, 3)), 0
    for _ in range(30):
        array = getattr(layout, name).copy()
        wild = RANDOM.choice(WILD if array.dtype.kind == "f" else [-9, -1, 0, 5, 2**31 - 1], 8)
        array.ravel()[RANDOM.integers(array.size, size=8)] = wild.astype(array.dtype)
        try:
            replace(layout, **{name: array}).look_up(points, layout.positions)
        except PrelightError:
            refusals += 1
    assert bool(refusals) == (name in ("nodes", "corners"))


def test_wild_numbers_are_refused_or_survived(solver):
    for name, index in (("root", 0), ("root", 3), ("volumes", 0), ("volumes", 3), ("volumes", 15)):
        for value in WILD:
            array = FIELD[name].copy()
            array[index] = value
            with suppress(ValueError):
                _native.place_field(FIELD | {name: array, "most_cells": np.array([2], "u4")}, 1, solver, 0)
    with pytest.raises(ValueError, match="too far"):
        _native.light_probes(SIGNALS | {"positions": WILD[:3], "probes": np.zeros(1, PROBE)}, 1, solver, 0)
    with pytest.raises(ValueError, match="before its parent"):
        _native.blend_probes(SIGNALS | {"parents": np.ones(4, "u4"), "probes": np.zeros(2, PROBE)}, 1, 1)
    with pytest.raises(ValueError, match="lit patches"):
        _native.place_field(FIELD, 1, create(sound()), 0)


def test_eyes_see_distances_and_light(solver):
    eyes = SIGNALS | {
        "eyes": np.array([1.4, 1.4, 0], "f4"),
        "directions": np.array([0, 0, -1, 1, 0, 0], "f4"),
    }
    distances, radiance = np.zeros(2, "f4"), np.zeros((2, 3), "f4")
    _native.look_around(eyes | {"seen": distances}, 1, solver, 0)
    _native.look_around(eyes | {"seen": radiance}, 1, solver, 1)
    assert distances == pytest.approx([0.8, np.inf]) and radiance[1] == pytest.approx(1, rel=0.01)


def test_a_cancel_stops_the_placing(solver):
    with pytest.raises(InterruptedError):
        _native.place_field(FIELD | {"signals": np.array([1, 0], np.int32)}, 2, solver, 0)
