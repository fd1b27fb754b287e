"""Snapshot -> layout: a chart for each face, packed on shelves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .errors import PrelightError
from .finished_uvs import take_finished_uvs
from .layout import Layout, MeshLayout, Placement
from .progress import Progress
from .settings import Settings
from .snapshot import Mesh, Snapshot

Array = NDArray[Any]


def lay_out(
    snapshot: Snapshot,
    settings: Settings,
    progress: Progress,
    sealed: Sequence[NDArray[np.bool_] | None] | None = None,
) -> Layout:
    lightmapped = [
        index
        for index, copy in enumerate(snapshot.copies)
        if copy.role == "lightmap" and len(snapshot.meshes[copy.mesh].triangles)
    ]
    if not lightmapped:
        raise PrelightError("Nothing to bake: no visible surface has the role Lightmap.")
    if settings.keep_uvs:
        return take_finished_uvs(snapshot, lightmapped, settings.page_size)
    copies = [snapshot.copies[index] for index in lightmapped]
    flat = {c.mesh: _flatten(snapshot.meshes[c.mesh], c.world_from_object * c.texel_scale) for c in copies}
    area = sum(float(flat[copy.mesh][2].prod(axis=1).sum()) for copy in copies)
    texel_size = settings.texel_size or (area / 2e5) ** 0.5 or 1.0
    page = settings.page_size
    meshes: list[MeshLayout | None] = [None] * len(snapshot.meshes)
    part_sizes = {}
    for mesh, (uvs, faces, extents) in flat.items():
        progress.check()
        spans = np.clip(np.ceil(extents / texel_size), 1, page - 1)
        parts, corners, sizes = _shelve(spans + 1, page)
        texels = corners[faces, None] + 0.51 + uvs * (spans[faces, None] - 0.02)
        uvs = (texels / sizes[parts[faces], None]).astype(np.float32)
        meshes[mesh], part_sizes[mesh] = MeshLayout(uvs, parts[faces].astype(np.uint32)), sizes
    sizes = np.concatenate([part_sizes[copy.mesh] for copy in copies])
    pages, corners, page_sizes = _shelve(sizes, page)
    page_sizes = np.minimum(np.ceil(page_sizes / 4) * 4, page)
    scales, offsets = ((each / page_sizes[pages]).tolist() for each in (sizes, corners))
    placed = map(Placement, pages.tolist(), map(tuple, scales), map(tuple, offsets))
    placements: list[tuple[Placement, ...]] = [()] * len(snapshot.copies)
    for index, copy in zip(lightmapped, copies, strict=True):
        placements[index] = tuple(next(placed) for _ in part_sizes[copy.mesh])
    return Layout(
        tuple(meshes), tuple(placements), tuple((int(w), int(h)) for w, h in page_sizes), texel_size
    )


def _flatten(mesh: Mesh, matrix: Array) -> tuple[Array, Array, Array]:
    points = (mesh.positions @ matrix[:3, :3].T)[mesh.triangles]
    _, starts, faces = np.unique(mesh.faces, return_index=True, return_inverse=True)
    normals = np.add.reduceat(np.cross(points[:, 1] - points[:, 0], points[:, 2] - points[:, 0]), starts)
    across = points[starts, 1] - points[starts, 0]
    axes = np.stack([across, np.cross(normals, across)], axis=2)
    uvs = points @ (axes / (np.linalg.norm(axes, axis=1, keepdims=True) + 1e-30))[faces]
    uvs -= np.minimum.reduceat(uvs.min(axis=1), starts)[faces, None]
    extents = np.maximum.reduceat(uvs.max(axis=1), starts)
    return uvs / (extents[faces, None] + 1e-30), faces, extents


def _shelve(sizes: Array, limit: int) -> tuple[Array, Array, Array]:
    width = min(limit, max(sizes[:, 0].max(), 1.1 * sizes.prod(axis=1).sum() ** 0.5))
    sheets, corners = np.zeros(len(sizes), int), np.zeros((len(sizes), 2))
    sheet = x = y = top = 0
    for item in np.argsort(-sizes[:, 1], kind="stable"):
        w, h = sizes[item]
        if x + w > width:
            x, y = 0, top
        if y + h > limit:
            sheet, x, y, top = sheet + 1, 0, 0, 0
        sheets[item], corners[item] = sheet, (x, y)
        x, top = x + w, max(top, y + h)
    sheet_sizes = np.zeros((sheet + 1, 2))
    np.maximum.at(sheet_sizes, sheets, corners + sizes)
    return sheets, corners, sheet_sizes
