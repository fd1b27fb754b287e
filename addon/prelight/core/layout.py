"""Where each triangle of each lightmapped copy lies on the pages. V points up, as in Blender."""

from dataclasses import dataclass

from .errors import Problem
from .snapshot import Floats, Indices


@dataclass(frozen=True, eq=False)
class MeshLayout:
    """Shared by every copy of a mesh. A mesh too large for one page has several parts."""

    uvs: Floats  # (T, 3, 2), 0 to 1 within the triangle's part; equal wherever `Mesh.corners` are equal
    parts: Indices  # (T,), equal within a face
    is_kept: bool = False  # `uvs` is the mesh's own layer Lightmap, unchanged


@dataclass(frozen=True)
class Placement:
    """One part of one copy: its place on the page, 0 to 1, is uv * scale + offset."""

    page: int
    scale: tuple[float, float]
    offset: tuple[float, float]


@dataclass(frozen=True, eq=False)
class Layout:
    meshes: tuple[MeshLayout | None, ...]  # for each mesh of the snapshot; None if no copy is lightmapped
    placements: tuple[tuple[Placement, ...], ...]  # for each copy, for each part; empty if not lightmapped
    page_sizes: tuple[tuple[int, int], ...]  # width and height
    texel_size: float  # of a copy whose `texel_scale` is 1
    problems: tuple[Problem, ...] = ()
