"""Vertex light on hand-built snapshots. No `bpy`, so this runs under the sanitizers."""

from dataclasses import replace

import layouts
import numpy as np
import pytest
from prelight.core import stages, vertices
from prelight.core.errors import PrelightError
from prelight.core.progress import Progress
from prelight.core.settings import Settings
from prelight.core.snapshot import Channel, Material
from prelight.core.solver import Solver
from test_native_solver import EMBREE


def placed(mesh, copies=1, **fields):
    """Under a white sky, each far from the others."""
    copies = [replace(layouts.copy_of(0, at=(100 * k, 0, 0)), role="vertex", **fields) for k in range(copies)]
    snapshot = replace(
        layouts.snapshot_of([mesh], copies),
        materials=(Material("Stone", Channel((0.5, 0.5, 0.5))),),
        sky=np.ones((1, 1, 3), np.float32),
    )
    solver = Solver(snapshot, Settings(quality="draft", bounces=1, embree_library=EMBREE), Progress())
    return solver, stages.place(solver).vertices


@pytest.mark.parametrize("is_one_colour", [False, True])
def test_an_open_floor_gets_the_whole_sky(is_one_colour):
    light = vertices.light_vertices(
        *placed(layouts.mesh_of(*layouts.square(3, 2)), 3, is_one_colour=is_one_colour)
    )
    assert light.layout.is_one_colour(2) == is_one_colour
    np.testing.assert_allclose(light.flat, 1, rtol=0.01)


@pytest.mark.parametrize("seed", range(4))
def test_any_soup_of_triangles_gets_finite_light_that_is_not_negative(seed):
    random = np.random.default_rng(seed)
    mesh = layouts.mesh_of(*layouts.ball(6), smooth=seed < 2)
    positions = random.normal(size=mesh.positions.shape) * 10.0 ** random.integers(
        -6, 3, mesh.positions.shape
    )
    triangles = random.integers(0, len(positions), mesh.triangles.shape, np.uint32)
    soup = replace(mesh, positions=positions.astype(np.float32), triangles=triangles)
    light = vertices.light_vertices(*placed(soup, 2, is_one_colour=seed == 3))
    assert light.values.min() >= 0
    assert 0.1 < light.flat.max() < 10


@pytest.mark.parametrize("name", ["triangles", "divisions", "points", "rows"])
@pytest.mark.parametrize("damage", [lambda array: array[:-1], lambda array: array + np.uint32(2**31)])
def test_arrays_that_do_not_fit_are_refused(name, damage):
    solver, places = placed(layouts.mesh_of(*layouts.square(3, 2)))
    arrays = places.batches[0].arrays
    arrays[name] = damage(arrays[name])
    with pytest.raises((ValueError, PrelightError)):
        vertices.light_vertices(solver, places)
