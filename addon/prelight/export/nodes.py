"""The nodes of scene.glb: one for each object, under its parent's, with its custom properties."""

import math
import re
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Snapshot
from ..sync.properties import stored
from ..sync.scratch import rendered_layer
from .axes import Doubles, y_up_matrix
from .glb import Glb

Node = dict[str, Any]
MAX_SHEAR = 1e-5
IDENTITY = np.eye(4)


@dataclass(frozen=True, eq=False)
class Joint:
    """What nodes hang from. Its transform can always be inverted."""

    node: Node | None  # None for the top level
    world_from_node: Doubles


TOP = Joint(None, IDENTITY)


def fits_a_node(matrices: Doubles) -> NDArray[np.bool_]:
    """For (..., 4, 4): a node holds no shear and no zero scale."""
    axes = matrices[..., :3, :3]
    products = axes.swapaxes(-1, -2) @ axes
    lengths = np.sqrt(products.diagonal(axis1=-2, axis2=-1))
    allowed = MAX_SHEAR * lengths[..., None] * lengths[..., None, :]
    is_square = (np.abs(products) * (1 - np.eye(3)) <= allowed).all(axis=(-2, -1))
    return np.asarray(is_square & (lengths.min(axis=-1) > 1e-12))


def moved_only(matrix: Doubles) -> Doubles:
    return np.column_stack([IDENTITY[:, :3], matrix[:, 3]])


def without_number(name: str) -> str:
    """Takes off what makes an instance's name unique."""
    return re.sub(r"#\d+$", "", name)


class Tree:
    """Makes an object's node when it is first needed, so that the file holds no more than is used."""

    def __init__(self, glb: Glb, scene: bpy.types.Scene, snapshot: Snapshot, is_nested: bool) -> None:
        self._glb, self._is_nested = glb, is_nested
        rendered_layer(scene).update()  # Empties may have been moved since it was last evaluated.
        members = rendered_layer(scene).objects
        self._empties = sorted(m.name_full for m in members if m.type == "EMPTY" and not m.hide_render)
        self.objects = {member.name_full: member for member in bpy.data.objects}
        self._placed = {c.name: c.world_from_object for c in snapshot.copies if c.name == c.source}
        self._joints: dict[str, Joint] = {}
        self._properties: dict[str, dict[str, Any]] = {}
        self.top_level: list[int] = []

    def add(self, parent: Joint, name: str, matrix: Doubles = IDENTITY) -> Node:
        node: Node = {"name": name}
        if np.abs(matrix - IDENTITY).max() > 1e-12:
            node["matrix"] = [*matrix.T.ravel()[:15].tolist(), 1]
            node["matrix"][3:12:4] = 0, 0, 0
        siblings = self.top_level if parent.node is None else parent.node.setdefault("children", [])
        siblings.append(self._glb.add("nodes", node))
        return node

    def add_empties(self) -> None:
        """Levels mark spawn points and triggers with them."""
        for name in self._empties:
            self.under(name)

    def above(self, name: str) -> Joint:
        """What an object's node hangs from."""
        member = self.objects.get(name)
        return self.under(member.parent.name_full) if member and member.parent else TOP

    def under(self, name: str) -> Joint:
        """What an object's children and instances hang from."""
        return self.joint(name) if self._is_nested and name in self.objects else TOP

    def joint(self, name: str) -> Joint:
        """An object's own node."""
        waiting = [name]  # A rope's links may lie deeper than Python recurses.
        while self._is_nested and (parent := self.objects[waiting[-1]].parent):
            if parent.name_full in self._joints:
                break
            waiting.append(parent.name_full)
        for link in reversed(waiting):
            if link not in self._joints:
                self._joints[link] = self._new_joint(link)
        return self._joints[name]

    def _new_joint(self, name: str) -> Joint:
        above = self.above(name)
        world = self._placed[name] if name in self._placed else np.array(self.objects[name].matrix_world)
        local = np.linalg.solve(above.world_from_node, y_up_matrix(np.nan_to_num(world, posinf=0, neginf=0)))
        local = local if fits_a_node(local) else moved_only(local)
        node = self.add(above, name, local)
        if properties := self.properties(name):
            node["extras"] = dict(properties)
        return Joint(node, above.world_from_node @ local)

    def properties(self, name: str, source: str = "") -> dict[str, Any]:
        """Those of an object, or of the object that `source` instances under that name."""
        if source and name != source:
            name = without_number(name).removeprefix(f"{source}/")
        if name not in self._properties:
            member = self.objects.get(name)
            self._properties[name] = (custom_properties(member) | _probe_options(member)) if member else {}
        return self._properties[name]


def _probe_options(member: bpy.types.Object) -> dict[str, Any]:
    own = stored(member)
    names = ("probe_height", "probe_each_vertex", "rim_light")
    is_set = own and any(own.is_property_set(name) for name in names)
    return {"prelight_probe": {name: getattr(own, name) for name in names}} if is_set else {}


def custom_properties(owner: bpy.types.ID) -> dict[str, Any]:
    """The artist's own: not Prelight's, and not the settings that Blender and add-ons keep among them."""
    declared = owner.bl_rna.properties
    return {
        key: _plain(value)
        for key, value in owner.items()
        if key not in declared and not key.startswith(("_", "prelight", "cycles"))
    }


def _plain(value: Any) -> Any:
    if isinstance(value, bpy.types.ID):
        return value.name
    if isinstance(value, float):
        return value if math.isfinite(value) else str(value)
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if value is None or isinstance(value, int | str):
        return value
    if hasattr(value, "items"):
        return {key: _plain(item) for key, item in value.items()}
    return [_plain(item) for item in value]
