"""Sorts a scene's copies into few draws. Touches neither Blender nor the GPU, so any thread may do it.

Copies that share a material and a page are joined into one buffer, and a mesh with many copies is instanced.
Either way a vertex finds its copy's transform and light in one table.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats, Indices
from ..export.pieces import Piece, is_shown, pieces, triangles_by_slot
from ..export.showing import LitBy, Showing
from .textures import TABLE_WIDTH

# A copy's entries: three rows of its transform; its place on the page, or else the x and y of its middle
# and its lowest and highest z; its actor, the state in which that shows it, its marks and its side; and
# its first row of vertex light, as a row and a column of that table.
COPY_TEXELS = 6
HIDDEN, AS_READ, DEFORMED = 0, 1, 2  # an actor's states
MARK_SURFACE, MARK_SELECTED, MARK_OUTDATED, MARK_RESHAPED = 1, 2, 4, 8
SIDES = {"front": 1, "back": -1, "both": 0}
JOINED_TRIANGLES = 2048  # the copies of a mesh are instanced once they have more together
DRAW_TRIANGLES = 1 << 15  # in one buffer, which is uploaded in one go
ATTRIBUTES = {"position": 3, "normal": 3, "tangent": 4, "lightmap_uv": 2, "uvs": 4, "rows": 2}


class Paint(NamedTuple):
    """Draws that share it share their program and textures."""

    lit_by: LitBy
    page: int
    material: int


@dataclass(frozen=True, eq=False)
class _Span:
    """Some triangles of one copy."""

    piece: Piece
    triangles: NDArray[np.intp]
    row: int  # in the table of copies
    corner_rows: Indices | None


@dataclass(frozen=True, eq=False)
class Draw:
    paint: Paint
    spans: list[_Span]
    instances: int = 1  # each further one is the next row of the table


@dataclass(frozen=True, eq=False)
class Plan:
    copies: Floats  # (n, COPY_TEXELS, 4)
    draws: list[Draw]


def plan(showing: Showing, actors: Mapping[str, int], state: int = AS_READ) -> Plan:
    """`actors` numbers the copies' sources."""
    alike: dict[tuple[Any, ...], list[Piece]] = defaultdict(list)
    for piece in filter(is_shown, pieces(showing.snapshot, showing.layout)):
        copy, rows = piece.copy, showing.vertex_rows(piece.index)
        page = piece.placement.page if piece.placement else 0
        kind = showing.lit_by(piece.index), page, rows is None or rows[1] is None
        alike[*kind, copy.mesh, piece.part, copy.materials].append(piece)

    draws: list[Draw] = []
    joined: dict[Paint, list[_Span]] = defaultdict(list)
    first = 0
    for (lit_by, page, *_), group in alike.items():
        piece = group[0]
        _, corner_rows = showing.vertex_rows(piece.index) or (0, None)
        for slot, chosen in triangles_by_slot(showing.snapshot, showing.layout, piece).items():
            paint = Paint(lit_by, page, piece.copy.materials[slot])
            for triangles in np.split(chosen, range(DRAW_TRIANGLES, len(chosen), DRAW_TRIANGLES)):
                if len(group) > 1 and len(group) * len(triangles) > JOINED_TRIANGLES:
                    draws.append(Draw(paint, [_Span(piece, triangles, first, corner_rows)], len(group)))
                else:
                    joined[paint] += (
                        _Span(piece, triangles, first + k, corner_rows) for k in range(len(group))
                    )
        first += len(group)
    draws += (Draw(paint, some) for paint, spans in joined.items() for some in _bundles(spans))
    ordered = [piece for group in alike.values() for piece in group]
    return Plan(_copy_table(showing, ordered, actors, state), sorted(draws, key=lambda draw: draw.paint))


def _bundles(spans: list[_Span]) -> Iterator[list[_Span]]:
    bundle: list[_Span] = []
    count = 0
    for span in spans:
        if count + len(span.triangles) > DRAW_TRIANGLES:
            yield bundle
            bundle, count = [], 0
        bundle.append(span)
        count += len(span.triangles)
    yield bundle


def _copy_table(showing: Showing, ordered: list[Piece], actors: Mapping[str, int], state: int) -> Floats:
    entries = np.zeros((len(ordered), COPY_TEXELS, 4), np.float32)
    for entry, piece in zip(entries, ordered, strict=True):
        copy = piece.copy
        entry[:3] = copy.world_from_object[:3]
        marks = MARK_SURFACE | MARK_OUTDATED * (copy.name in showing.outdated)
        entry[4] = actors[copy.source], state, marks, SIDES[copy.side]
        if piece.placement:
            entry[3] = *piece.placement.scale, *piece.placement.offset
        elif rows := showing.vertex_rows(piece.index):
            entry[5, :2] = divmod(rows[0], TABLE_WIDTH)
        else:
            low, high = showing.bounds(piece.index)
            entry[3] = *(low + high)[:2] / 2, low[2], high[2]
    return entries


def vertices(showing: Showing, draw: Draw) -> Floats:
    """For each corner, the ATTRIBUTES side by side."""
    corners = np.zeros(
        (sum(len(span.triangles) for span in draw.spans), 3, sum(ATTRIBUTES.values())), np.float32
    )
    has_detail = showing.snapshot.materials[draw.paint.material].name in showing.details
    first = 0
    for span in draw.spans:
        chosen, number = span.triangles, span.piece.copy.mesh
        mesh, laid = showing.snapshot.meshes[number], showing.layout.meshes[number]
        part = corners[first : first + len(chosen)]
        part[..., 0:3] = mesh.positions[mesh.triangles[chosen]]
        part[..., 3:6] = mesh.normals[chosen]
        part[..., 6:10] = mesh.tangents[chosen] if has_detail else 1
        if laid and span.piece.placement:
            part[..., 10:12] = laid.uvs[chosen]
        if mesh.material_uvs is not None:
            part[..., 12:14] = mesh.material_uvs[chosen]
        if has_detail and mesh.surface_uvs is not None:
            part[..., 14:16] = mesh.surface_uvs[chosen]
        part[..., 16] = span.row
        if span.corner_rows is not None:
            part[..., 17] = span.corner_rows[chosen]
        first += len(chosen)
    return corners.reshape(3 * len(corners), -1)


def welded(corners: Floats) -> tuple[Floats, NDArray[np.int32]]:
    """The distinct vertices, and each corner's. A smooth mesh has about a fifth as many as it has corners."""
    factors = np.random.default_rng(0).integers(1 << 62, size=corners.shape[1], dtype=np.uint64) | np.uint64(
        1
    )
    _, firsts, numbers = np.unique(corners.view(np.uint32) @ factors, return_index=True, return_inverse=True)
    # In the order of their first use, which suits the GPU's caches.
    order = firsts.argsort()
    return corners[firsts[order]], order.argsort().astype(np.int32)[numbers]
