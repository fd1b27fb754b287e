"""Meshes -> charts, at their size in the world. Nothing here depends on the texel size."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native
from .batch import Batch, Flags, Integers, join, starts_of
from .progress import Progress
from .settings import Settings
from .snapshot import Floats, Indices

# pl_chart in native/atlas/unwrap.h
CHART = np.dtype(
    [
        ("mesh", "u4"),
        ("face_count", "u4"),
        ("is_sealed", "u4"),
        ("area", "f4"),
        ("size", "f4", 2),
        ("centre", "f4", 3),
    ]
)


@dataclass(frozen=True, eq=False)
class MeshCharts:
    records: NDArray[np.void]  # of CHART, whose `mesh` is not yet that of the batch
    of_triangles: Indices  # (T,) into `records`, after subtracting `first`
    first: int
    uvs: Floats  # (T, 3, 2), from 0 to the chart's size


@dataclass(frozen=True, eq=False)
class Charts:
    """Those of every mesh of a batch."""

    records: NDArray[np.void]
    of_triangles: Indices
    uvs: Floats
    faces: Indices
    triangle_starts: Indices


def mesh_arrays(batch: Batch, chosen: Integers) -> dict[str, NDArray[Any]]:
    """pl_meshes in native/atlas/surface.h, for some meshes of the batch."""
    meshes = [batch.meshes[index] for index in chosen]
    return {
        "metrics": batch.metrics[chosen].astype(np.float32),
        "vertex_starts": starts_of(len(mesh.positions) for mesh in meshes),
        "triangle_starts": starts_of(len(mesh.triangles) for mesh in meshes),
        "positions": join([mesh.positions for mesh in meshes], np.float32),
        "triangles": join([mesh.triangles for mesh in meshes], np.uint32),
        "corners": join([mesh.corners for mesh in meshes], np.uint32),
        "normals": join([mesh.normals for mesh in meshes], np.float32),
        "faces": join([mesh.faces for mesh in meshes], np.uint32),
    }


def unwrap(
    batch: Batch,
    chosen: Integers,
    sealed: Sequence[Flags | None] | None,
    settings: Settings,
    progress: Progress,
) -> dict[int, MeshCharts]:
    """The charts of some meshes of the batch. `sealed` goes by the snapshot's meshes."""
    if not len(chosen):
        return {}
    arrays = mesh_arrays(batch, chosen)
    if settings.directional:
        arrays["tangents"] = join([batch.meshes[index].tangents for index in chosen], np.float32)
    starts = arrays["triangle_starts"].tolist()
    count = starts[-1]
    is_sealed = np.zeros(count, np.uint8)
    for place, index in enumerate(batch.mesh_indices[chosen] if sealed is not None else ()):
        if sealed is not None and (flags := sealed[index]) is not None:
            is_sealed[starts[place] : starts[place + 1]] = flags
    records, numbers, uvs = (
        np.zeros(count, CHART),
        np.empty(count, np.uint32),
        np.empty((count, 3, 2), np.float32),
    )
    arrays |= {"is_sealed": is_sealed, "charts": records, "chart_of_triangles": numbers, "uvs": uvs}
    records = records[: progress.call(_native.unwrap, arrays, settings.thread_count)].copy()
    firsts = np.searchsorted(records["mesh"], np.arange(len(chosen) + 1)).tolist()
    return {
        mesh: MeshCharts(records[first:last], numbers[begin:end], first, uvs[begin:end])
        for mesh, begin, end, first, last in zip(
            chosen.tolist(), starts, starts[1:], firsts, firsts[1:], strict=False
        )
    }


def join_charts(batch: Batch, by_mesh: dict[int, MeshCharts]) -> Charts:
    each = [by_mesh[mesh] for mesh in range(len(batch.meshes))]
    chart_counts = [len(charts.records) for charts in each]
    triangle_counts = [len(charts.uvs) for charts in each]
    # As bytes, since numpy compares the fields of every array that it joins.
    records = np.frombuffer(bytearray().join(charts.records.tobytes() for charts in each), CHART)
    records["mesh"] = np.repeat(np.arange(len(each)), chart_counts)
    shifts = starts_of(chart_counts)[:-1] - np.array([charts.first for charts in each], np.uint32)
    return Charts(
        records,
        join([charts.of_triangles for charts in each], np.uint32) + np.repeat(shifts, triangle_counts),
        join([charts.uvs for charts in each], np.float32),
        join([mesh.faces for mesh in batch.meshes], np.uint32),
        starts_of(triangle_counts),
    )
