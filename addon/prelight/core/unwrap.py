"""Snapshot -> layout. docs/layout.md describes the method."""

from collections.abc import Sequence

import numpy as np

from .batch import Batch, Doubles, Flags, gather
from .charts import Charts, MeshCharts, join_charts, unwrap
from .density import Demand, demand_of, nominal_texel_size, share_out
from .errors import PrelightError, Problem
from .finished_uvs import take_finished_uvs
from .hand_made import HandMade, drop_wasteful, inspect
from .layout import Layout, MeshLayout, Placement
from .packing import Packing, pack, pack_in_budget
from .progress import Progress
from .settings import Settings
from .snapshot import Floats, Role, Snapshot

LIKELY_FILL = 0.93
VERTEX_TEXELS = 2  # vertices show less of the patches than texels do, so those may be so much wider
LEAST_TEXEL_SIZE = 1e-15  # keeps counts of texels finite
NOTICEABLE_DENSITY_SHARE = 0.5


def lay_out(
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress,
    sealed: Sequence[Flags | None] | None = None,
) -> Layout:
    """`sealed` has, for each mesh, None or a flag for each triangle that is sealed away in every copy."""
    lightmapped = _copies_with_role(snapshot, "lightmap")
    if not lightmapped:
        return _layout_without_pages(snapshot, settings)
    if settings.keep_uvs:
        return take_finished_uvs(snapshot, lightmapped, settings.page_size)

    batch = gather(snapshot, lightmapped)
    step = settings.mip_step
    hand_made = inspect(batch, settings.page_size // step, settings.thread_count, progress)
    fresh: dict[int, MeshCharts] = {}
    # Whether hand-made UVs are worth keeping hangs on the texel size, which hangs on the charts.
    while True:
        missing = np.setdiff1d(np.arange(len(batch.meshes)), [*fresh, *hand_made.charts])
        fresh |= unwrap(batch, missing, sealed, settings, progress)
        charts = join_charts(batch, fresh | hand_made.charts)
        demand = demand_of(batch, charts, hand_made.least_densities * step)
        demand, texel_size = _choose_density(demand, settings)
        hand_made = drop_wasteful(batch, hand_made, texel_size * step)
        if len(fresh) + len(hand_made.charts) == len(batch.meshes):
            break
    packing = (pack_in_budget if settings.fit_pages else pack)(demand, texel_size, settings, progress)
    return _layout_of(snapshot, batch, charts, hand_made, packing)


def _copies_with_role(snapshot: Snapshot, role: Role) -> list[int]:
    return [
        index
        for index, copy in enumerate(snapshot.copies)
        if copy.role == role and len(snapshot.meshes[copy.mesh].triangles)
    ]


def _layout_without_pages(snapshot: Snapshot, settings: Settings) -> Layout:
    """Its texel size still sets how fine the solver's patches are."""
    vertex_lit = _copies_with_role(snapshot, "vertex")
    if not vertex_lit:
        raise PrelightError("Nothing to bake: no visible surface has the role Lightmap or Vertex.")
    texel_size = max(
        settings.texel_size or VERTEX_TEXELS * nominal_texel_size(gather(snapshot, vertex_lit)),
        LEAST_TEXEL_SIZE,
    )
    return Layout((None,) * len(snapshot.meshes), ((),) * len(snapshot.copies), (), texel_size)


def _choose_density(demand: Demand, settings: Settings) -> tuple[Demand, float]:
    if settings.fit_pages:
        return share_out(demand, LIKELY_FILL * settings.fit_pages * settings.page_size**2)
    if not settings.texel_size:
        return share_out(demand, None)
    return demand, max(settings.texel_size, LEAST_TEXEL_SIZE)


def _layout_of(
    snapshot: Snapshot, batch: Batch, charts: Charts, hand_made: HandMade, packing: Packing
) -> Layout:
    meshes: list[MeshLayout | None] = [None] * len(snapshot.meshes)
    rows = packing.placements.copy()
    starts = charts.triangle_starts.tolist()
    row_starts = np.cumsum([0, *np.repeat(packing.part_counts, batch.copy_counts).tolist()]).tolist()
    for mesh, index in enumerate(batch.mesh_indices.tolist()):
        triangles = slice(starts[mesh], starts[mesh + 1])
        uvs, parts = packing.uvs[triangles], packing.parts[triangles]
        meshes[index] = MeshLayout(uvs, parts)
        if mesh in hand_made.charts and (own := batch.meshes[mesh].lightmap_uvs) is not None:
            begin, end = (row_starts[copy] for copy in batch.copy_starts[mesh : mesh + 2])
            _aim_at_own_uvs(rows[begin:end], own, uvs)
            meshes[index] = MeshLayout(own, parts, is_kept=True)

    placed = [Placement(int(page), (sx, sy), (x, y)) for page, sx, sy, x, y in rows.tolist()]
    placements: list[tuple[Placement, ...]] = [()] * len(snapshot.copies)
    for copy, index in enumerate(batch.copy_indices.tolist()):
        placements[index] = tuple(placed[row_starts[copy] : row_starts[copy + 1]])
    page_sizes = tuple((width, height) for width, height in packing.page_sizes.tolist())
    problems = hand_made.problems + _coarse_faces(batch, charts, packing)
    return Layout(tuple(meshes), tuple(placements), page_sizes, packing.texel_size, problems)


def _aim_at_own_uvs(placements: Doubles, own: Floats, packed: Floats) -> None:
    """Makes placements of `packed`, which are `own` scaled and moved, into placements of `own`."""
    (low, high), (packed_low, packed_high) = (
        np.array([uvs.min(axis=(0, 1)), uvs.max(axis=(0, 1))], np.float64) for uvs in (own, packed)
    )
    scale = (packed_high - packed_low) / (high - low)
    placements[:, 3:] += placements[:, 1:3] * (packed_low - low * scale)
    placements[:, 1:3] *= scale


def _coarse_faces(batch: Batch, charts: Charts, packing: Packing) -> tuple[Problem, ...]:
    shares = np.ones(len(batch.meshes))
    np.minimum.at(
        shares, charts.records["mesh"], np.where(charts.records["is_sealed"], 1, packing.density_shares)
    )
    return tuple(
        Problem(
            batch.name_of(mesh),
            "It has a face, or hand-made UVs, too large for a page, so texels there are "
            f"{1 / shares[mesh]:.1f} times as wide as asked.",
            "Subdivide large faces, or use larger pages.",
        )
        for mesh in np.flatnonzero(shares < NOTICEABLE_DENSITY_SHARE).tolist()
    )
