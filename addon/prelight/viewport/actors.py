"""The scene's objects as they are now: shown or hidden, selected, moved, deformed."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import bpy
import numpy as np

from ..core.layout import Layout
from ..core.snapshot import Copy, Floats, Mesh, Snapshot, digest
from ..export.showing import Showing, look_up_of
from ..sync.meshes import column, read_shape
from ..sync.properties import PROBE_HEIGHT
from ..sync.roles import Duties
from .geometry import AS_READ, DEFORMED, HIDDEN, MARK_OUTDATED, MARK_RESHAPED, MARK_SELECTED

# An actor's entries: three rows of how it has moved since the snapshot; its state, marks, look-up height
# and rim light.
ACTOR_TEXELS = 4


class Cast:
    """One actor for each object that is the source of copies. Holds no reference into Blender."""

    def __init__(self, snapshot: Snapshot, scene: bpy.types.Scene) -> None:
        self._copies: dict[str, list[Copy]] = {}
        for copy in snapshot.copies:
            self._copies.setdefault(copy.source, []).append(copy)
        self._names = list(self._copies)
        self.numbers = {name: number for number, name in enumerate(self._names)}
        self._by_uid: dict[int, int] = {}
        self._shapes: dict[int, str] = {}  # of those that the viewport shows in another shape than the render
        self._marks = np.zeros(len(self._names), int)
        self._is_static = np.array(
            [any(c.role != "probe_lit" for c in cs) for cs in self._copies.values()], bool
        )
        self._starts = np.tile(np.identity(4), (len(self._names), 1, 1))
        for source, matrix in zip(scene.objects, _matrices(scene), strict=True):
            if (number := self.numbers.get(source.name_full)) is not None:
                self._by_uid[source.session_uid] = number
                # The object may have moved since it was read, and only a plain one's copy tells where it was.
                first = self._copies[source.name_full][0]
                self._starts[number] = matrix if first.is_instance else first.world_from_object
                self._marks[number] = MARK_RESHAPED * _is_reshaped(source)
                if self._marks[number] and source.type == "MESH":
                    self._shapes[number] = _shape_digest(
                        source.evaluated_get(bpy.context.view_layer.depsgraph)
                    )
        self._states = np.full(len(self._names), AS_READ)
        self._duties: dict[int, bool] = {}  # by session_uid: whether it was probe-lit
        self.lacks_movers(scene, scene.objects)

    def number(self, source: bpy.types.Object) -> int | None:
        return self._by_uid.get(source.session_uid)

    def lacks_movers(self, scene: bpy.types.Scene, suspects: Iterable[bpy.types.Object]) -> bool:
        """Whether one of the objects has become probe-lit, or has ceased to be, since the last call."""
        duties = Duties(scene)
        now = {source.session_uid: duties.of(source, source).role == "probe_lit" for source in suspects}
        has_changed = any(is_mover != self._duties.get(uid, False) for uid, is_mover in now.items())
        self._duties |= now
        return has_changed

    def table(
        self,
        scene: bpy.types.Scene,
        shown: Iterable[bpy.types.Object] | None = None,
        selected: Iterable[bpy.types.Object] = (),
    ) -> Floats:
        """(actors, ACTOR_TEXELS, 4). By default every actor is shown."""
        uids = column(scene.objects, "session_uid", np.int32).tolist()
        numbers = np.array([self._by_uid.get(uid, -1) for uid in uids], int)
        now = self._starts.copy()
        now[numbers[numbers >= 0]] = _matrices(scene)[numbers >= 0]
        has_moved = ~np.isclose(now, self._starts, rtol=1e-5, atol=1e-5).all(axis=(1, 2))
        entries = np.zeros((len(now), ACTOR_TEXELS, 4), np.float32)
        entries[:, :3] = np.identity(4)[:3]
        entries[has_moved, :3] = (now[has_moved] @ np.linalg.pinv(self._starts[has_moved]))[:, :3]

        is_outdated = self._is_static & (has_moved | (self._states != AS_READ))
        marks = self._marks * (self._states == AS_READ) | MARK_OUTDATED * is_outdated
        marks[self._numbers_of(selected)] |= MARK_SELECTED
        visible = slice(None) if shown is None else self._numbers_of(shown)
        entries[visible, 3, 0] = self._states[visible]
        entries[:, 3, 1], entries[:, 3, 2] = marks, PROBE_HEIGHT
        movers = np.flatnonzero(np.isin(numbers, np.flatnonzero(~self._is_static)))
        sources = scene.objects[:] if len(movers) else ()
        for index in movers:
            entries[numbers[index], 3, 2:] = look_up_of(sources[index])
        return entries

    def _numbers_of(self, sources: Iterable[bpy.types.Object]) -> list[int]:
        return [number for source in sources if (number := self.number(source)) is not None]

    def deform(self, showing: Showing, evaluated: bpy.types.Object) -> Showing | None:
        """Follows an object whose shape may have changed. Returns it alone, if it must be drawn anew."""
        number = self._by_uid[evaluated.original.session_uid]
        copy, *others = self._copies[self._names[number]]
        if evaluated.type == "EMPTY":
            return None
        if others or copy.is_instance or evaluated.type != "MESH" or not len(evaluated.data.polygons):
            self._states[number] = HIDDEN  # Blender's own drawing shows through.
            return None
        read = showing.snapshot.meshes[copy.mesh]
        if _shape_digest(evaluated) == (self._shapes.get(number) or digest(read.positions)):
            self._states[number] = AS_READ
            return None
        mesh = read_shape(evaluated.data, read.name, None, False).mesh
        self._states[number] = DEFORMED
        slots = np.minimum(mesh.slots, len(copy.materials) - 1)
        snapshot = replace(
            showing.snapshot,
            meshes=(replace(mesh, slots=slots, **_carried_uvs(read, mesh)),),
            copies=(replace(copy, mesh=0, role="probe_lit"),),
        )
        light = replace(showing.light, vertices=None)
        return Showing(snapshot, Layout((None,), ((),), (), 0), light, showing.details)


def _carried_uvs(read: Mesh, mesh: Mesh) -> dict[str, Any]:
    """By corner, since a deformed face may be cut into other triangles."""
    count = int(read.corners.max()) + 1
    if count != mesh.corners.max() + 1:
        return {"material_uvs": mesh.texture_uvs}
    carried = {}
    for name in ("material_uvs", "named_uvs"):
        if (uvs := getattr(read, name)) is not None:
            by_corner = np.zeros((count, 2), np.float32)
            by_corner[read.corners] = uvs
            carried[name] = by_corner[mesh.corners]
    return carried


def _shape_digest(evaluated: bpy.types.Object) -> str:
    return digest(column(evaluated.data.attributes["position"].data, "vector", np.float32, 3))


def _matrices(scene: bpy.types.Scene) -> Floats:
    return column(scene.objects, "matrix_world", np.float32, 16).reshape(-1, 4, 4).transpose(0, 2, 1)


def _is_reshaped(source: bpy.types.Object) -> bool:
    """By default, the viewport subdivides less than the render."""
    members = source.instance_collection.all_objects if source.instance_collection else [source]
    subdividing = (m for member in members for m in member.modifiers if m.type in ("SUBSURF", "MULTIRES"))
    return any(modifier.levels != modifier.render_levels for modifier in subdividing)
