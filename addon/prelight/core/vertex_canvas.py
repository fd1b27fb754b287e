"""The vertex light of a picture: sketched, and then traced wherever edits have reached."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from . import _native, records
from .snapshot import Floats
from .solver import Solver
from .staleness import Staleness
from .vertex_light import VertexLayout, VertexLight
from .vertices import VertexPlaces, light_vertices
from .wishes import is_sun_apart, wish_arrays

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


def _sketch_rows(
    solver: Solver, places: VertexPlaces, is_wanted: NDArray[np.bool_], wish: records.Arrays
) -> Floats:
    """(rows, 3): the mean flat light just inside the corners of each; black where it is not wanted."""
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


def _around(places: VertexPlaces, is_wanted: NDArray[np.bool_]) -> tuple[VertexPlaces, NDArray[np.intp]]:
    """The triangles that touch a wanted vertex, and the wanted scatters; and the rows that those have."""
    batches, rows = [], []
    count = 0
    for batch in places.batches:
        points = batch.arrays["points"]
        is_touched = np.zeros(points.max() + 1, bool)
        is_touched[points[is_wanted[batch.rows][batch.arrays["rows"]]]] = True
        kept = is_touched[points].any(axis=1)
        if kept.any():
            arrays = batch.arrays | {
                name: batch.arrays[name][kept] for name in ("triangles", "divisions", "misfits")
            }
            arrays["weights"] = np.zeros(np.square(arrays["divisions"]).sum(), np.float32)
            for name in ("points", "rows"):
                used, numbers = np.unique(batch.arrays[name][kept], return_inverse=True)
                arrays[name] = numbers.reshape(-1, 3).astype(np.uint32)
            batches.append(replace(batch, rows=slice(count, count + len(used)), arrays=arrays))
            rows.append(batch.rows.start + used.astype(np.intp))
            count += len(used)
    first = len(is_wanted) - len(places.scattered)
    scattered = np.flatnonzero(is_wanted[first:])
    every = np.concatenate([*rows, first + scattered])
    layout = VertexLayout((), np.zeros(1, np.int64), np.array([len(every)]))
    return VertexPlaces(layout, tuple(batches), places.scattered[scattered], keeps_weights=False), every


class VertexCanvas:
    def __init__(self, places: VertexPlaces) -> None:
        self._places, self._count = places, int(places.layout.row_counts.sum())
        black = np.zeros((self._count, 3, 3), np.float32)
        # What is shown always has the sun in it.
        self.shown = self._traced = VertexLight(places.layout, black, np.ones(self._count, np.float32))
        self.outdate()

    def outdate(self) -> None:
        self._staleness = Staleness(self._count)

    def add_reach(self, solver: Solver) -> None:
        """The sketch is lit by the lamps that have changed."""
        wish = wish_arrays(solver.snapshot, replace(solver.settings, minimum_ambient=0))
        reach = _sketch_rows(solver, self._places, np.ones(self._count, bool), wish)
        self._staleness.add(reach.sum(axis=1), self.shown.values.sum(axis=(1, 2)) / 3)

    def sketch(self, solver: Solver) -> None:
        is_stale = self._staleness.to_sketch()
        flat = _sketch_rows(solver, self._places, is_stale, wish_arrays(solver.snapshot, solver.settings))
        self.shown = replace(
            self.shown, values=np.where(is_stale[:, None, None], flat[:, None], self.shown.values)
        )

    def trace(self, solver: Solver, is_exact: bool) -> VertexLight:
        is_stale = self._staleness.to_trace(is_exact)
        # Only the light step itself gives what a bake gives.
        if is_exact or is_stale.all():
            self._traced = light_vertices(solver, self._places) or self._traced
        elif is_stale.any():
            part, rows = _around(self._places, is_stale)
            fresh = light_vertices(solver, part)
            assert fresh
            values, sun_visibility = self._traced.values.copy(), self._traced.sun_visibility.copy()
            # The rows at the rim have lost some of their triangles.
            inner = is_stale[rows]
            values[rows[inner]], sun_visibility[rows[inner]] = (
                fresh.values[inner],
                fresh.sun_visibility[inner],
            )
            self._traced = replace(self._traced, values=values, sun_visibility=sun_visibility)
        self._staleness.note_traced(is_stale)
        if not is_sun_apart(solver.snapshot, solver.settings):
            self.shown = self._traced
        return self._traced
