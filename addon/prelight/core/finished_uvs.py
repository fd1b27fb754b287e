"""Keep UVs: the layer Lightmap is the finished layout of page 0."""

import numpy as np

from .errors import PrelightError, Problem
from .layout import Layout, MeshLayout, Placement
from .records import STRAY_PAGES
from .snapshot import UV_LAYER, Copy, Floats, Mesh, Snapshot

WHOLE_PAGE = Placement(0, (1.0, 1.0), (0.0, 0.0))
# The texel size is only reported, so a sample of the triangles is enough to measure it.
MEASURED_TRIANGLES = 4096
# Mirrored parts may share texels. UVs that cover the page more often than this are no layout, and patches,
# which shrink with texels, would fill the memory.
MOST_LAYERS = 16


def take_finished_uvs(snapshot: Snapshot, lightmapped: list[int], page_size: int) -> Layout:
    """`lightmapped` are indices of copies."""
    meshes: list[MeshLayout | None] = [None] * len(snapshot.meshes)
    placements: list[tuple[Placement, ...]] = [()] * len(snapshot.copies)
    copies = [snapshot.copies[index] for index in lightmapped]
    users: dict[int, Copy] = {}
    problems, page_shares = [], []
    for index, copy in zip(lightmapped, copies, strict=True):
        if (first := users.setdefault(copy.mesh, copy)) is not copy:
            raise PrelightError(
                f'"{copy.name}" shares its mesh with "{first.name}", so Keep UVs would give both the same '
                "texels. Make each a single user with its own place on the page, or turn Keep UVs off."
            )
        uvs = _finished_uvs(copy, snapshot.meshes[copy.mesh])
        meshes[copy.mesh] = MeshLayout(uvs, np.zeros(len(uvs), np.uint32), is_kept=True)
        placements[index] = (WHOLE_PAGE,)
        if np.abs(uvs).max() > STRAY_PAGES:
            is_stray = np.abs(uvs).max(axis=(1, 2)) > STRAY_PAGES
            cause = f"{is_stray.sum()} of its triangles reach far off the page, so they get no texels."
            problems.append(Problem(copy.name, cause, f"Move them onto the page in its UV layer {UV_LAYER}."))
            uvs = uvs[~is_stray]
        page_shares.append(float(_uv_areas(uvs).sum()))
    if sum(page_shares) > MOST_LAYERS:
        raise PrelightError(
            f"The UV layers named {UV_LAYER} cover the page {sum(page_shares):.0f} times over, most of "
            f'all that of "{copies[np.argmax(page_shares)].name}". Unwrap without overlaps, or turn Keep '
            "UVs off."
        )
    texel_size = _page_width_in_world(snapshot, copies) / page_size
    return Layout(tuple(meshes), tuple(placements), ((page_size, page_size),), texel_size, tuple(problems))


def _finished_uvs(copy: Copy, mesh: Mesh) -> Floats:
    if mesh.lightmap_uvs is None:
        raise PrelightError(f'"{copy.name}" has no UV layer named {UV_LAYER}. Add one, or turn Keep UVs off.')
    if not np.isfinite(mesh.lightmap_uvs).all():
        raise PrelightError(
            f'"{copy.name}" has values that are not numbers in its UV layer {UV_LAYER}. '
            "Unwrap it again, or turn Keep UVs off."
        )
    return mesh.lightmap_uvs


def _uv_areas(uvs: Floats) -> Floats:
    u, v = uvs[..., 0].T, uvs[..., 1].T
    areas: Floats = np.abs((u[1] - u[0]) * (v[2] - v[0]) - (v[1] - v[0]) * (u[2] - u[0])) / 2
    return areas


def _page_width_in_world(snapshot: Snapshot, copies: list[Copy]) -> float:
    """The median, by area on the page: a sum would hang on the few huge faces that a sample may miss."""
    total = sum(len(snapshot.meshes[copy.mesh].triangles) for copy in copies)
    step = total // MEASURED_TRIANGLES + 1
    corners, uvs = [], []
    for copy in copies:
        mesh = snapshot.meshes[copy.mesh]
        corners.append(mesh.positions[mesh.triangles[::step]] @ copy.world_from_object[:3, :3].T)
        uvs.append(np.asarray(mesh.lightmap_uvs)[::step])
    edges = np.diff(np.concatenate(corners, dtype=np.float64), axis=1)
    areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1) / 2
    uv_areas = _uv_areas(np.concatenate(uvs, dtype=np.float64))
    usable = (areas > 0) & (uv_areas > 0)
    if not usable.any():
        return 1.0
    ratios = areas[usable] / uv_areas[usable]
    order = np.argsort(ratios)
    covered = np.cumsum(uv_areas[usable][order])
    return float(np.sqrt(ratios[order[np.searchsorted(covered, covered[-1] / 2)]]))
