"""Light that is kept on vertices, or as one colour for each copy of a scatter."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .snapshot import Floats, Indices, Snapshot

NO_ROW = -1
# The colour attributes that show it in Blender: the flat light, and that along each basis vector.
ATTRIBUTES = ("Prelight", "Prelight 0", "Prelight 1", "Prelight 2")
# An attribute that says whose those are. Unlike a custom property, it stays with them through a Join, and
# when a modifier is applied.
MARK = ".prelight_vertex_light"


@dataclass(frozen=True, eq=False)
class VertexLayout:
    """Which row of light each triangle corner of each copy reads.

    Corners share a row where they share a place, a normal and a tangent frame, so hard edges stay hard.
    """

    # For each mesh of the snapshot, (T, 3), counted from a copy's first row. None if no copy needs it.
    corner_rows: tuple[Indices | None, ...]
    first_rows: NDArray[np.int64]  # for each copy of the snapshot; NO_ROW if it has no vertex light
    row_counts: NDArray[np.int64]  # for each copy; 1 if it has one colour, and 0 if it has none

    def is_one_colour(self, copy: int) -> bool:
        return bool(self.row_counts[copy] == 1)

    def rows(self, copy: int, mesh: int) -> NDArray[np.int64]:
        """(T, 3) for a copy that is lit by vertex, and (1, 1) for one with one colour."""
        corners = None if self.is_one_colour(copy) else self.corner_rows[mesh]
        return np.asarray(
            self.first_rows[copy] + (np.zeros((1, 1), np.int64) if corners is None else corners)
        )


@dataclass(frozen=True, eq=False)
class VertexLight:
    """Between the corners of a triangle, values are interpolated linearly."""

    layout: VertexLayout
    # (rows, 3, 3): RGB along each basis vector, in the frame of `Mesh.tangents`. Their mean is the flat
    # light. In the row of a copy with one colour, the three are equal.
    values: Floats
    sun_visibility: Floats  # (rows,); 1 unless the sun is apart

    @property
    def flat(self) -> Floats:
        """(rows, 3)"""
        return np.asarray(self.values.mean(axis=1))

    def renumbered(
        self, snapshot: Snapshot, baked_copies: NDArray[np.int64], baked_meshes: NDArray[np.int64]
    ) -> "VertexLight":
        """For a later snapshot, given the number that each copy and mesh had then: negative if none."""
        layout = self.layout
        corner_rows = tuple(layout.corner_rows[mesh] if mesh >= 0 else None for mesh in baked_meshes.tolist())
        of_meshes = np.array([0 if rows is None else int(rows.max()) + 1 for rows in corner_rows], np.int64)
        counts = np.where(baked_copies >= 0, layout.row_counts[baked_copies], 0)
        # Copies that were baked apart and share a mesh only now may have had other hard edges.
        fits = (counts == 1) | (counts == of_meshes[[copy.mesh for copy in snapshot.copies]])
        counts = np.where(fits, counts, 0)
        first_rows = np.where(counts > 0, layout.first_rows[baked_copies], NO_ROW)
        return replace(self, layout=VertexLayout(corner_rows, first_rows, counts))
