"""All that a view or a picture draws, whether the light is stored or still being baked."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.details import Detail
from ..core.layout import Layout
from ..core.results import Light
from ..core.snapshot import Indices, Rgb, Snapshot
from ..output.baked import read_bake
from ..output.reliefs import read_details
from ..sync.gains import read_gains
from ..sync.properties import PROBE_HEIGHT, stored

LitBy = Literal["LIGHTMAP", "VERTEX", "PROBES"]
EACH_VERTEX = -1


class LookUp(NamedTuple):
    """How a probe-lit object reads the probes."""

    height: float = PROBE_HEIGHT  # from 0 to 1 within its bounds, or EACH_VERTEX
    rim_light: float = 0.0


def look_up_of(source: bpy.types.Object) -> LookUp:
    own = stored(source)
    return (
        LookUp(EACH_VERTEX if own.probe_each_vertex else own.probe_height, own.rim_light) if own else LookUp()
    )


@dataclass(frozen=True, eq=False)
class Showing:
    """Holds no reference into Blender."""

    snapshot: Snapshot
    layout: Layout
    light: Light
    details: Mapping[str, Detail] = field(default_factory=dict)
    outdated: frozenset[str] = frozenset()  # the copies that were added, moved or edited after the bake
    gains: Mapping[str, Rgb] = field(default_factory=dict)  # of the groups, which `light` has already

    def as_switched(self, scene: bpy.types.Scene) -> "Showing":
        """With its light groups as the scene has them now."""
        gains = dict(read_gains(scene))
        return replace(self, light=self.light.mixed(gains), gains=gains) if self.light.groups else self

    @cached_property
    def has_probe_lit(self) -> bool:
        return any(copy.role == "probe_lit" for copy in self.snapshot.copies)

    @cached_property
    def sky(self) -> tuple[float, ...]:
        """One colour for it, to show through glass."""
        rows, columns = (1 + count // 32 for count in self.snapshot.sky.shape[:2])
        mean = self.snapshot.sky[::rows, ::columns].mean(axis=(0, 1))
        return tuple((mean * self.gains.get(self.snapshot.sky_group, 1)).tolist())

    def bounds(self, copy: int) -> NDArray[np.float64]:
        """(2, 3): the low and the high corner of a box in the world round the copy's own box."""
        shown = self.snapshot.copies[copy]
        positions, matrix = self.snapshot.meshes[shown.mesh].positions, shown.world_from_object
        low, high = positions.min(axis=0), positions.max(axis=0)
        middle, reach = matrix[:3] @ (*(low + high) / 2, 1), np.abs(matrix[:3, :3]) @ (high - low) / 2
        return np.array([middle - reach, middle + reach])

    def lit_by(self, copy: int) -> LitBy:
        """What has no light of its own is lit as if it moved."""
        if self.layout.placements[copy]:
            return "LIGHTMAP"
        return "PROBES" if self.vertex_rows(copy) is None else "VERTEX"

    def vertex_rows(self, copy: int) -> tuple[int, Indices | None] | None:
        """A copy's first row of vertex light, and each corner's row from there unless it has one colour."""
        rows = self.light.vertices.layout if self.light.vertices else None
        if rows is None or not rows.row_counts[copy]:
            return None
        corners = None if rows.is_one_colour(copy) else rows.corner_rows[self.snapshot.copies[copy].mesh]
        return int(rows.first_rows[copy]), corners


def read_showing(scene: bpy.types.Scene) -> Showing:
    """The stored bake, with every light group on. A copy that has only been moved keeps its light."""
    baked = read_bake(scene, "view", follow_moves=True)
    snapshot, restored = baked.snapshot, baked.restored
    changed = {*restored.unmatched, *restored.changes}
    copies = (copy for copy in snapshot.copies if changed and copy.role != "probe_lit")
    outdated = frozenset(
        copy.name for copy in copies if not changed.isdisjoint((copy.name, *copy.material_names))
    )
    details = read_details(scene, snapshot, [])
    return Showing(snapshot, restored.layout, baked.light, details, outdated)
