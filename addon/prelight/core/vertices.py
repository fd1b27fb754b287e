"""The solver's steps for the role vertex. docs/vertex-light.md describes the method."""

from collections.abc import Collection
from dataclasses import dataclass
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from . import _native, records
from .errors import Problem
from .snapshot import Indices, Mesh, Snapshot
from .solver import Solver
from .vertex_light import NO_ROW, VertexLayout, VertexLight
from .wishes import wish_arrays

# Copies are lit in batches of about so many triangles, which bounds the memory that their samples take.
BATCH_TRIANGLES = 500_000
# A copy is too coarse once its vertices miss this share of the light, over its open surface.
MOST_MISFIT = 0.12


@dataclass(frozen=True, eq=False)
class _Batch:
    copies: NDArray[np.int64]  # the snapshot's
    triangle_starts: NDArray[np.int64]  # of each copy
    rows: slice
    arrays: records.Arrays  # see pl_vertices_def; the solver writes "weights" and "misfits"


@dataclass(frozen=True, eq=False)
class VertexPlaces:
    layout: VertexLayout
    batches: tuple[_Batch, ...]
    scattered: Indices  # the solver's copies that have one colour; theirs are the last rows
    keeps_weights: bool  # so that the light groups add up

    @property
    def sample_count(self) -> int:
        return sum(len(batch.arrays["weights"]) for batch in self.batches) + len(self.scattered)


def place_vertices(solver: Solver, chosen: Collection[int] | None = None) -> VertexPlaces | None:
    """For the `chosen` copies, by default all. None if none of them has the role."""
    snapshot = solver.snapshot
    traced = np.array(records.traced_copies(snapshot), np.int64)
    copies = [snapshot.copies[index] for index in traced]
    sizes = np.array([len(snapshot.meshes[copy.mesh].triangles) for copy in copies], np.int64)
    has_role = np.array([copy.role == "vertex" for copy in copies], bool) & (sizes > 0)
    has_role &= chosen is None or np.isin(traced, list(chosen))
    if not has_role.any():
        return None
    is_one_colour = np.array([copy.is_one_colour for copy in copies], bool)
    fitted, scattered = np.flatnonzero(has_role & ~is_one_colour), np.flatnonzero(has_role & is_one_colour)
    with solver.progress.stage("Placing samples", 0):
        meshes = [copies[index].mesh for index in fitted]
        numbered = {mesh: _number_corners(solver, snapshot.meshes[mesh]) for mesh in dict.fromkeys(meshes)}
        layout = _lay_out_rows(snapshot, numbered, traced[fitted], traced[scattered])
        first_triangles = (np.cumsum(sizes) - sizes)[fitted]
        batches = _batches(solver, layout, numbered, traced[fitted], first_triangles, sizes[fitted])
    return VertexPlaces(layout, batches, scattered.astype(np.uint32), _has_groups(snapshot))


def weigh_vertices(solver: Solver, places: VertexPlaces | None) -> None:
    """With all lamps on. Without light groups, each light step weighs the cells by its own light."""
    if places and places.keeps_weights:
        with solver.progress.part(0.3):
            _light_batches(solver, places, _blank_light(places.layout), reweighs=True)


def _has_groups(snapshot: Snapshot) -> bool:
    groups = [lamp.group for lamp in snapshot.lamps] + [material.group for material in snapshot.materials]
    return any([snapshot.sky_group, *groups])


def _number_corners(solver: Solver, mesh: Mesh) -> records.Arrays:
    """The "points" and the "rows" of native/atlas/corners.h, each (T, 3)."""
    names = ("positions", "triangles", "normals", "tangents")
    given = {name: np.ascontiguousarray(getattr(mesh, name)) for name in names}
    found = {name: np.empty(mesh.triangles.shape, np.uint32) for name in ("points", "rows")}
    solver.progress.call(_native.number_corners, given | found, 1)
    return found


def _lay_out_rows(
    snapshot: Snapshot,
    numbered: dict[int, records.Arrays],
    fitted: NDArray[np.int64],
    scattered: NDArray[np.int64],
) -> VertexLayout:
    # Only a mesh that has collapsed to a point has one row, and so rightly counts as one colour.
    of_meshes = {mesh: int(found["rows"].max()) + 1 for mesh, found in numbered.items()}
    order = np.concatenate([fitted, scattered])
    counts, first_rows = np.zeros(len(snapshot.copies), np.int64), np.full(len(snapshot.copies), NO_ROW)
    counts[order] = [of_meshes[snapshot.copies[index].mesh] for index in fitted] + [1] * len(scattered)
    first_rows[order] = np.cumsum(counts[order]) - counts[order]
    corner_rows = (
        numbered[mesh]["rows"] if mesh in numbered else None for mesh in range(len(snapshot.meshes))
    )
    return VertexLayout(tuple(corner_rows), first_rows, counts)


def _batches(
    solver: Solver,
    layout: VertexLayout,
    numbered: dict[int, records.Arrays],
    copies: NDArray[np.int64],
    first_triangles: NDArray[np.int64],
    sizes: NDArray[np.int64],
) -> tuple[_Batch, ...]:
    starts = np.cumsum(sizes) - sizes
    triangles = (np.repeat(first_triangles - starts, sizes) + np.arange(sizes.sum())).astype(np.uint32)
    cut = {"triangles": triangles, "divisions": np.empty_like(triangles)}
    cell_width = np.array([solver.call(_native.divide_triangles, cut)], np.float32)
    batches = []
    for _, group in groupby(range(len(copies)), lambda k: starts[k] // BATCH_TRIANGLES):
        solver.progress.check()
        members = list(group)
        own = slice(starts[members[0]], starts[members[-1]] + sizes[members[-1]])
        arrays = {name: array[own] for name, array in cut.items()} | {"cell_width": cell_width}
        for name in ("points", "rows"):
            arrays[name] = _joined([numbered[solver.snapshot.copies[c].mesh][name] for c in copies[members]])
        arrays["weights"] = np.zeros(np.square(arrays["divisions"]).sum(), np.float32)
        arrays["misfits"] = np.zeros((own.stop - own.start, 2), np.float32)
        first_row = layout.first_rows[copies[members[0]]]
        rows = slice(first_row, first_row + layout.row_counts[copies[members]].sum())
        batches.append(_Batch(copies[members], starts[members] - own.start, rows, arrays))
    return tuple(batches)


def _joined(numbers: list[Indices]) -> Indices:
    """Each copy's numbers go on from the last of the one before."""
    counts = np.array([own.max() + 1 for own in numbers], np.uint32)
    firsts = np.cumsum(counts, dtype=np.uint32) - counts
    return np.concatenate([own + first for own, first in zip(numbers, firsts, strict=True)])


def _blank_light(layout: VertexLayout) -> VertexLight:
    rows = int(layout.row_counts.sum())
    return VertexLight(layout, np.zeros((rows, 3, 3), np.float32), np.ones(rows, np.float32))


def _arrays_for(solver: Solver, light: VertexLight, rows: slice) -> records.Arrays:
    out = {"values": light.values[rows], "sun_visibility": light.sun_visibility[rows]}
    return out | wish_arrays(solver.snapshot, solver.settings)


def _light_batches(solver: Solver, places: VertexPlaces, light: VertexLight, reweighs: bool) -> None:
    for batch in places.batches:
        with solver.progress.stage("Baking vertices", batch.rows.stop / len(light.values)):
            arrays = batch.arrays | _arrays_for(solver, light, batch.rows)
            solver.count(solver.call(_native.bake_vertices, arrays, reweighs))


def light_vertices(solver: Solver, places: VertexPlaces | None) -> VertexLight | None:
    """Reads the solver as it is lit now."""
    if places is None:
        return None
    light = _blank_light(places.layout)
    _light_batches(solver, places, light, reweighs=not places.keeps_weights)
    if len(places.scattered):
        with solver.progress.stage("Baking scatters", 1):
            arrays = _arrays_for(solver, light, slice(-len(places.scattered), None))
            solver.count(solver.call(_native.bake_scatter, arrays | {"copies": places.scattered}))
    return light


def misfits(places: VertexPlaces) -> dict[int, float]:
    """By copy, once it has been lit: the mean share of its light that its vertices miss."""
    found: dict[int, float] = {}
    for batch in places.batches:
        areas, errors = np.add.reduceat(batch.arrays["misfits"], batch.triangle_starts, dtype=np.float64).T
        found |= dict(zip(batch.copies.tolist(), (errors / np.maximum(areas, 1e-30)).tolist(), strict=True))
    return found


def coarse_meshes(snapshot: Snapshot, places: VertexPlaces | None) -> tuple[Problem, ...]:
    """Once the vertices have been lit. An instancer is named once, for its worst copy."""
    worst: dict[str, float] = {}
    for index, misfit in misfits(places).items() if places else ():
        if misfit > MOST_MISFIT:
            name = snapshot.copies[index].source or snapshot.copies[index].name
            worst[name] = max(worst.get(name, 0), misfit)
    return tuple(
        Problem(
            name,
            f"It is too coarse for its light: the vertices miss {misfit:.0%} of it.",
            "Subdivide it where shadows fall, or give it the role Lightmap.",
        )
        for name, misfit in worst.items()
    )
