"""The artist's own Lightmap UVs: which are fit to keep, and how many texels their gaps need."""

from dataclasses import dataclass

import numpy as np

from . import _native
from .batch import Batch, Doubles, join
from .charts import CHART, MeshCharts, mesh_arrays
from .errors import Problem
from .progress import Progress
from .snapshot import UV_LAYER

# pl_uv_report and pl_uv_fault in native/atlas/inspect.h
REPORT = np.dtype(
    [("fault", "u4"), ("area", "f4"), ("uv_area", "f4"), ("gap", "f4"), ("bounds", "f4", (2, 2))]
)
FAULTS = {
    1: "holds values that are not numbers",
    2: "reaches outside 0 to 1",
    3: "no longer fits the shape: faces are collapsed or smeared in it",
    4: "has faces that overlap",
}
TOO_NARROW = "leaves too little room between its islands"
# Islands two texels apart share none, wherever the grid lies. The rest allows for the packer's inset.
GAP_TEXELS = 2.03
# Narrow gaps may raise a mesh's density this far, and beyond that while the scene's spare texels last.
MOST_RAISE = 4
SPARE_TEXELS = 2**21


@dataclass(frozen=True, eq=False)
class HandMade:
    charts: dict[int, MeshCharts]  # one chart for each mesh that is kept
    least_densities: Doubles  # (M,) texels to a unit of that chart; 0 for a mesh that is not kept
    problems: tuple[Problem, ...]


def inspect(batch: Batch, page_size: int, threads: int, progress: Progress) -> HandMade:
    layers = {
        index: mesh.lightmap_uvs
        for index, mesh in enumerate(batch.meshes)
        if mesh.lightmap_is_hand_made and mesh.lightmap_uvs is not None
    }
    least_densities = np.zeros(len(batch.meshes))
    if not layers:
        return HandMade({}, least_densities, ())
    reports = np.zeros(len(layers), REPORT)
    arrays = mesh_arrays(batch, np.array(list(layers)))
    arrays |= {"uvs": join(list(layers.values()), np.float32), "reports": reports}
    progress.call(_native.inspect_uvs, arrays, threads)

    charts, problems = {}, []
    lows, sizes = reports["bounds"][:, 0], reports["bounds"][:, 1] - reports["bounds"][:, 0]
    for row, (index, uvs) in enumerate(layers.items()):
        fault, gap = int(reports["fault"][row]), float(reports["gap"][row])
        if fault or GAP_TEXELS * sizes[row].max() > gap * (page_size - 4):
            problems.append(_replaced(batch, index, FAULTS.get(fault, TOO_NARROW)))
            continue
        scale = np.sqrt(reports["area"][row] / reports["uv_area"][row])
        record = np.zeros(1, CHART)
        record["area"], record["size"] = reports["area"][row], sizes[row] * scale
        record["face_count"] = batch.meshes[index].faces[-1] + 1
        record["centre"] = batch.meshes[index].positions.mean(axis=0)
        charts[index] = MeshCharts(record, np.zeros(len(uvs), np.uint32), 0, (uvs - lows[row]) * scale)
        least_densities[index] = GAP_TEXELS / (gap * scale)
    return HandMade(charts, least_densities, tuple(problems))


def drop_wasteful(batch: Batch, hand_made: HandMade, texel_size: float) -> HandMade:
    """Gives up the meshes whose gaps hold only at a density out of all proportion, the dearest first."""
    least = hand_made.least_densities.copy()
    raised = np.flatnonzero(least * texel_size > MOST_RAISE * batch.reduce(np.maximum, batch.scales))
    areas = np.array([hand_made.charts[index].records["area"][0] for index in raised.tolist()])
    costs = areas * least[raised] ** 2 * batch.copy_counts[raised]
    order = np.argsort(costs, kind="stable")
    dropped = sorted(raised[order[np.cumsum(costs[order]) > SPARE_TEXELS]].tolist())
    least[dropped] = 0
    problems = tuple(_replaced(batch, index, TOO_NARROW) for index in dropped)
    charts = {index: kept for index, kept in hand_made.charts.items() if least[index]}
    return HandMade(charts, least, hand_made.problems + problems)


def _replaced(batch: Batch, mesh: int, fault: str) -> Problem:
    return Problem(
        batch.name_of(mesh),
        f"Its hand-made UV layer {UV_LAYER} {fault}, so it was unwrapped afresh.",
        "To keep your own UVs, lay them out within 0 to 1, with a margin round each island.",
    )
