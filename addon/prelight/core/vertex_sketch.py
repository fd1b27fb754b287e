"""Rough vertex light: for each row, the sketch's mean just inside the corners that read it."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from . import _native, records
from .snapshot import Floats
from .solver import Solver
from .vertices import VertexPlaces

PLACE = records.struct(triangle="u4", weights=("f4", 2))
# Off the corner itself, which is often buried.
_CORNER_WEIGHTS = np.array([(0.2, 0.2), (0.6, 0.2), (0.2, 0.6)], np.float32)


def _corners(
    solver: Solver, places: VertexPlaces
) -> Iterator[tuple[slice, NDArray[np.uint32], NDArray[np.uint32], NDArray[np.uint32]]]:
    """Some rows; and their triangles in the solver, the sizes of those, and each corner's row among them."""
    for batch in places.batches:
        yield (
            batch.rows,
            batch.arrays["triangles"],
            np.square(batch.arrays["divisions"]),
            batch.arrays["rows"],
        )
    if count := len(places.scattered):
        snapshot = solver.snapshot
        sizes = [
            len(snapshot.meshes[snapshot.copies[c].mesh].triangles) for c in records.traced_copies(snapshot)
        ]
        middles = (np.cumsum(sizes) - (np.array(sizes) + 1) // 2)[places.scattered].astype(np.uint32)
        rows = np.arange(count, dtype=np.uint32)
        yield slice(-count, None), middles, np.ones_like(rows), np.repeat(rows[:, None], 3, axis=1)


def sketch_rows(
    solver: Solver, places: VertexPlaces, is_wanted: NDArray[np.bool_], wish: records.Arrays
) -> Floats:
    """(rows, 3): the flat light; black where it is not wanted."""
    light = np.zeros((len(is_wanted), 3), np.float32)
    for own, triangles, sizes, corner_rows in _corners(solver, places):
        owners, corners = np.nonzero(is_wanted[own][corner_rows])
        points, found = np.empty(len(owners), PLACE), np.empty((len(owners), 4), np.float32)
        points["triangle"], points["weights"] = triangles[owners], _CORNER_WEIGHTS[corners]
        solver.call(_native.sketch_places, wish | {"places": points, "light": found})
        rows, weights = corner_rows[owners, corners], sizes[owners]
        *sums, total = (np.bincount(rows, weights * found[:, k], len(light[own])) for k in range(4))
        light[own] = (sums / np.maximum(total, 1e-30)).T
    return light
