"""All that a view or a picture draws, whether the light is stored or still being baked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.details import Detail
from ..core.layout import Layout
from ..core.results import Light
from ..core.snapshot import Indices, Snapshot
from ..output.baked import read_bake
from ..output.record import Record, read_record
from ..output.reliefs import read_details
from ..output.restore import NOT_BAKED, Restored, restore_layout

LitBy = Literal["LIGHTMAP", "VERTEX", "PROBES"]


@dataclass(frozen=True, eq=False)
class Showing:
    """Holds no reference into Blender."""

    snapshot: Snapshot
    layout: Layout
    light: Light
    details: Mapping[str, Detail] = field(default_factory=dict)
    restored: Restored | None = None  # None if `light` was baked from this very snapshot

    @cached_property
    def outdated(self) -> frozenset[str]:
        """The copies that were added, moved or edited after the bake."""
        return frozenset(self.restored.unmatched if self.restored else ())

    @cached_property
    def has_probe_lit(self) -> bool:
        return any(copy.role == "probe_lit" for copy in self.snapshot.copies)

    @cached_property
    def sky(self) -> tuple[float, ...]:
        """One colour for it, to show through glass."""
        rows, columns = (1 + count // 32 for count in self.snapshot.sky.shape[:2])
        return tuple(self.snapshot.sky[::rows, ::columns].mean(axis=(0, 1)).tolist())

    def bounds(self, copy: int) -> NDArray[np.float64]:
        """(2, 3): the low and the high corner of a box in the world round the copy's own box."""
        shown = self.snapshot.copies[copy]
        positions, matrix = self.snapshot.meshes[shown.mesh].positions, shown.world_from_object
        low, high = positions.min(axis=0), positions.max(axis=0)
        middle, reach = matrix[:3] @ (*(low + high) / 2, 1), np.abs(matrix[:3, :3]) @ (high - low) / 2
        return np.array([middle - reach, middle + reach])

    def lit_by(self, copy: int) -> LitBy:
        if self.layout.placements[copy]:
            return "LIGHTMAP"
        return "PROBES" if self.vertex_rows(copy) is None else "VERTEX"

    def vertex_rows(self, copy: int) -> tuple[int, Indices | None] | None:
        """A copy's first row of vertex light, and each corner's row from there unless it has one colour."""
        mesh = self.snapshot.copies[copy].mesh
        if self.restored:
            copy, mesh = self.restored.baked_copies[copy], self.restored.baked_meshes[mesh]
        if self.light.vertices is None or copy == NOT_BAKED:
            return None
        rows = self.light.vertices.layout
        if not rows.row_counts[copy]:
            return None
        return int(rows.first_rows[copy]), None if rows.is_one_colour(copy) else rows.corner_rows[mesh]


def read_showing(scene: bpy.types.Scene) -> Showing:
    """The stored bake. A copy that has only been moved keeps the light that it had."""
    baked = read_bake(scene, "view")
    snapshot, restored = baked.snapshot, baked.restored
    if restored.unmatched:
        restored = _with_moved_copies(read_record(scene), snapshot, restored)
    return Showing(snapshot, restored.layout, baked.light, read_details(scene, snapshot, []), restored)


def _with_moved_copies(record: Record, snapshot: Snapshot, restored: Restored) -> Restored:
    taken = set(restored.baked_copies.tolist())
    spare = {r.name: r.world_from_object for number, r in enumerate(record.receivers) if number not in taken}
    moved = spare.keys() & set(restored.unmatched)
    if not moved:
        return restored
    put_back = (
        replace(c, world_from_object=spare[c.name]) if c.name in moved else c for c in snapshot.copies
    )
    as_baked = restore_layout(record, replace(snapshot, copies=tuple(put_back)))
    return replace(as_baked, unmatched=restored.unmatched, changes=restored.changes)
