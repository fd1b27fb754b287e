"""What an export takes from the scene besides the snapshot: parents, custom properties and the camera."""

import math
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..sync.properties import stored
from ..sync.scratch import rendered_layer
from .axes import Doubles, y_up

Properties = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Member:
    parent: str | None
    world_from_object: Doubles
    properties: Properties


@dataclass(frozen=True, eq=False)
class Outline:
    """Holds no reference into Blender. Names are `name_full`."""

    members: dict[str, Member]
    empties: list[str]  # that render
    mesh_properties: dict[str, Properties]
    scene_properties: Properties
    metres_per_unit: float
    camera: dict[str, Any] | None  # as the manifest has it


def read_outline(scene: bpy.types.Scene) -> Outline:
    layer = rendered_layer(scene)
    layer.update()  # Empties may have been moved since it was last evaluated.
    return Outline(
        members={member.name_full: _member(member) for member in bpy.data.objects},
        empties=sorted(m.name_full for m in layer.objects if m.type == "EMPTY" and not m.hide_render),
        mesh_properties={mesh.name_full: custom_properties(mesh) for mesh in bpy.data.meshes},
        scene_properties=custom_properties(scene),
        metres_per_unit=scene.unit_settings.scale_length,
        camera=_camera(scene.camera),
    )


def _member(member: bpy.types.Object) -> Member:
    properties, own = custom_properties(member), stored(member)
    names = ("probe_height", "probe_each_vertex", "rim_light")
    if own and any(own.is_property_set(name) for name in names):
        properties["prelight_probe"] = {name: getattr(own, name) for name in names}
    return Member(member.parent and member.parent.name_full, np.array(member.matrix_world), properties)


def _camera(camera: bpy.types.Object | None) -> dict[str, Any] | None:
    if not (camera and camera.type == "CAMERA" and np.isfinite(camera.matrix_world).all()):
        return None
    matrix = np.array(camera.matrix_world.normalized())
    up, forward, position = y_up([matrix[:3, 1], -matrix[:3, 2], matrix[:3, 3]]).tolist()
    return {"position": position, "forward": forward, "up": up, "fov": camera.data.angle}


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
