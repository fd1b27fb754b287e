"""Quick digests of the datablocks that bear on the light, read without evaluating the scene.

Names play no part. `digests.py` is exact, but needs a snapshot.
"""

from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

import bpy
import numpy as np

from ..core.snapshot import digest
from ..sync.meshes import column
from ..sync.objects import shows_light
from ..sync.properties import stored
from ..sync.roles import Duties
from ..sync.scratch import rendered_layer, rendered_objects
from ..sync.volumes import kind_of
from .digests import UNSEEN_ROLES

Mark = tuple[str, str]  # a digest, and the name to report it by
DRESS = "A material slot"  # the name of the mark that says which object wears which material

_OF_AN_OBJECT = (
    "matrix_basis", "matrix_parent_inverse", "visible_camera", "visible_diffuse", "visible_shadow",
    "is_holdout", "lightgroup", "instance_type", "empty_display_size",
)  # fmt: skip
_SURFACES = ("MESH", "CURVE", "SURFACE", "FONT", "META")
_MESH_COLUMNS: tuple[tuple[str, str, type, int], ...] = (
    ("position", "vector", np.float32, 3),
    (".corner_vert", "value", np.int32, 1),
    ("material_index", "value", np.int32, 1),
    ("sharp_face", "value", np.bool_, 1),
)
# Properties that only the interface reads, besides those that every node, modifier and datablock has.
_OF_THE_INTERFACE = (
    "show_",
    "open_",
    "active_",
    "texspace_",
    "preview",
    "is_active",
    "use_auto_texspace",
    "use_nodes",
)
_OWN = (
    "side",
    "vertex_detail",
    "prelight_only",
    "mode",
    "bounce_strength",
    "range",
    "volume_kind",
    "volume_spacing",
)
_KEPT_OF_THE_BASES = {"mute", "show_render"}


class Marker:
    """Remembers each datablock's digest until it is told to forget it."""

    def __init__(self) -> None:
        self._known: dict[int, str] = {}
        self._readers: dict[int, set[int]] = {}  # those whose digest holds this one's
        self._reading: list[int] = []
        self._properties: dict[str, list[str]] = {}

    def forget(self, uid: int) -> None:
        self._known.pop(uid, None)
        for reader in self._readers.pop(uid, ()):
            self.forget(reader)

    def marks(self, scene: bpy.types.Scene) -> list[Mark]:
        layer = rendered_layer(scene)
        objects = dict.fromkeys(filter(_counts, rendered_objects(layer.layer_collection)))
        world = layer.world_override or scene.world
        marks = [(self.of(world), "The sky")]
        worn: dict[bpy.types.Material, str] = {}
        dress = []
        duties = Duties(scene)
        for each in objects:
            if (role := duties.of(each, each).role) in UNSEEN_ROLES:
                continue
            marks.append((f"{self.of(each)} {role}", each.name))
            materials = [layer.material_override or slot.material for slot in each.material_slots]
            worn |= {material: self.of(material) for material in materials if material}
            dress.append(" ".join([marks[-1][0], *(worn.get(material, "") for material in materials)]))
        return [
            *marks,
            *((mark, material.name) for material, mark in worn.items()),
            (_hash(sorted(dress)), DRESS),
        ]

    def of(self, datablock: bpy.types.ID | None) -> str:
        if datablock is None:
            return ""
        uid = datablock.session_uid
        if self._reading:
            self._readers.setdefault(uid, set()).add(self._reading[-1])
        if uid in self._reading:  # A modifier may name the object that it is on, or its parent.
            return ""
        if uid not in self._known:
            self._reading.append(uid)
            try:
                self._known[uid] = _hash(list(self._describe(datablock)))
            finally:
                self._reading.pop()
        return self._known[uid]

    def _describe(self, datablock: Any) -> Iterator[Any]:
        if isinstance(datablock, bpy.types.Object):
            yield from self._object(datablock)
        elif isinstance(datablock, bpy.types.Mesh):
            layers = datablock.attributes
            yield [
                digest(column(layers[name].data, key, kind, width))
                for name, key, kind, width in _MESH_COLUMNS
                if name in layers
            ]
            yield [key.value for key in datablock.shape_keys.key_blocks] if datablock.shape_keys else None
        elif isinstance(datablock, bpy.types.Collection):
            members = (each for each in datablock.all_objects if not each.hide_render)
            yield sorted(
                (self.of(each), _role(each), [self.of(s.material) for s in each.material_slots])
                for each in members
            )
        elif isinstance(datablock, bpy.types.NodeTree):
            yield from self._tree(datablock)
        elif isinstance(datablock, bpy.types.Image):
            yield bpy.path.basename(datablock.filepath), datablock.colorspace_settings.name
        else:
            if not isinstance(datablock, bpy.types.Material):
                yield self._values(datablock)
            yield from self._tree(datablock.node_tree) if getattr(datablock, "node_tree", None) else ()
            yield self._own(datablock) if isinstance(datablock, bpy.types.Light) else None

    def _object(self, each: bpy.types.Object) -> Iterator[Any]:
        yield [self._value(getattr(each, name)) for name in _OF_AN_OBJECT]
        yield self._value(each.matrix_world) if each.constraints or each.parent_bone else None
        yield self.of(each.data), self.of(each.parent), self.of(each.instance_collection), self._own(each)
        for modifier in each.modifiers:
            if not shows_light(modifier):
                yield self._values(modifier), [self._value(value) for value in _inputs(modifier)]

    def _tree(self, tree: bpy.types.NodeTree) -> Iterator[Any]:
        nodes = {
            node: _hash(
                [
                    self._values(node),
                    self._ramp(node),
                    [self._socket(s) for s in (*node.inputs, *node.outputs)],
                ]
            )
            for node in tree.nodes
            if node.type == "GROUP_OUTPUT"
            or any(socket.is_linked for socket in (*node.inputs, *node.outputs))
        }
        ends = ((link.from_node, link.from_socket, link.to_node, link.to_socket, link) for link in tree.links)
        yield sorted(
            (nodes[a], i.identifier, nodes[b], j.identifier, link.is_muted) for a, i, b, j, link in ends
        )

    def _socket(self, socket: bpy.types.NodeSocket) -> Any:
        return self._value(getattr(socket, "default_value", None))

    def _ramp(self, node: bpy.types.Node) -> Any:
        stops = node.color_ramp.elements if node.type == "VALTORGB" else ()
        return [self._value((stop.position, *stop.color)) for stop in stops]

    def _own(self, holder: bpy.types.ID) -> list[Any]:
        """Prelight's properties that are off their defaults."""
        own = stored(holder)
        declared = (each for each in own.bl_rna.properties if each.identifier in _OWN) if own else ()
        return [
            (each.identifier, getattr(own, each.identifier))
            for each in declared
            if getattr(own, each.identifier) != each.default
        ]

    def _values(self, item: Any) -> list[Any]:
        kind = item.bl_rna.identifier
        if kind not in self._properties:
            self._properties[kind] = _bearing_on_light(item.bl_rna)
        return [kind, *(self._value(getattr(item, name)) for name in self._properties[kind])]

    def _value(self, value: Any) -> Any:
        if isinstance(value, bpy.types.ID):
            return self.of(value)
        if isinstance(value, float):
            return f"{value:.5g}"
        if isinstance(value, set):
            return sorted(value)
        if value is None or isinstance(value, str | int):
            return value
        return None if isinstance(value, bpy.types.bpy_struct) else [self._value(member) for member in value]


def _bearing_on_light(kind: Any) -> list[str]:
    bases = (bpy.types.Node, bpy.types.Modifier, bpy.types.ID)
    common = {each.identifier for base in bases for each in base.bl_rna.properties}
    names = (
        each.identifier for each in kind.properties if not each.is_readonly and each.type != "COLLECTION"
    )
    return [
        name
        for name in names
        if name in _KEPT_OF_THE_BASES or not (name in common or name.startswith(_OF_THE_INTERFACE))
    ]


def _inputs(modifier: bpy.types.Modifier) -> list[Any]:
    """What the artist has set of a Geometry Nodes modifier."""
    if modifier.type != "NODES" or not modifier.node_group:
        return []
    sockets = [
        item.identifier for item in modifier.node_group.interface.items_tree if item.item_type == "SOCKET"
    ]
    if hasattr(modifier, "properties"):
        return [getattr(getattr(modifier.properties.inputs, name, None), "value", None) for name in sockets]
    return [modifier.get(name) for name in sockets]


def _role(member: bpy.types.Object) -> str:
    return str(own.role) if (own := stored(member)) else "inherit"


def _counts(each: bpy.types.Object) -> bool:
    is_volume = kind_of(each) not in ("none", "hemisphere")
    return bool(each.type in (*_SURFACES, "LIGHT") or each.instance_collection or is_volume)


def _hash(description: Any) -> str:
    return blake2b(repr(description).encode(), digest_size=8).hexdigest()
