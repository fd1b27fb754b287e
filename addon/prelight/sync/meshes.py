"""One evaluated mesh as arrays, in bulk reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import bpy
import numpy as np
from mathutils import Vector
from numpy.typing import NDArray

from ..core.snapshot import OWN_UVS_KEY, UV_LAYER, Floats, Indices, Mesh, digest
from ..core.vertex_light import ATTRIBUTES, MARK
from .scratch import NAME, Scratch

# Squares of coordinates beyond this overflow a float.
FARTHEST = 1e15
# A triangle that is thinner than this share of its length is a line to the solver.
THINNEST = 1e-7


@dataclass(eq=False)
class Shape:
    """A mesh, and what its materials may need of it."""

    mesh: Mesh
    broken_vertices: int
    has_area: bool
    named_uvs: dict[str, Floats | None] = field(default_factory=dict)
    stand_in: bpy.types.Mesh | None = None  # a scratch copy, for Cycles to evaluate materials on

    def uvs(self, layer: str) -> Floats | None:
        """The layer of that name, or the one that is active for rendering if the name is empty."""
        return self.named_uvs[layer] if layer else self.mesh.texture_uvs


def column(items: Any, name: str, dtype: type, width: int = 1) -> NDArray[Any]:
    """One property of every item. `dtype` must be Blender's own, or it converts value by value."""
    values: NDArray[Any] = np.empty(len(items) * width, dtype)
    items.foreach_get(name, values)
    return values.reshape(-1, width) if width > 1 else values


def _layer(mesh: bpy.types.Mesh, name: str) -> Floats | None:
    layer = mesh.attributes.get(name)
    if layer is None or layer.domain != "CORNER" or layer.data_type != "FLOAT2":
        return None
    return column(layer.data, "vector", np.float32, 2)


def _at(values: NDArray[Any], indices: Indices) -> NDArray[Any]:
    """Values for each face or corner, as values for each triangle or its corners."""
    is_triangulated = len(values) == indices.size  # as most game meshes are, which saves the gather
    gathered: NDArray[Any] = (
        values.reshape(indices.shape + values.shape[1:]) if is_triangulated else values.take(indices, axis=0)
    )
    return gathered


def _finite(values: Floats) -> Floats:
    return values if np.isfinite(values).all() else np.nan_to_num(values, nan=0, posinf=0, neginf=0)


def texture_uvs(mesh: bpy.types.Mesh, name: str, corners: Indices) -> Floats | None:
    uvs = _layer(mesh, name)
    return None if uvs is None else _at(_finite(uvs), corners)


def _lightmap(mesh: bpy.types.Mesh, authored: bpy.types.Mesh | None, is_plain: bool) -> tuple[Any, bool]:
    """The layer Lightmap, and whether the artist made it."""
    uvs = _layer(mesh, UV_LAYER)
    if uvs is None or authored is None:
        return uvs, False
    as_authored = uvs if is_plain else _layer(authored, UV_LAYER)
    if as_authored is None:
        return uvs, False
    is_unreadable = authored.is_editmode and not is_plain
    if OWN_UVS_KEY in authored and (is_unreadable or authored[OWN_UVS_KEY] == digest(as_authored)):
        # What a modifier makes of an earlier bake's layer is not a layout.
        return (uvs if is_plain else None), False
    return uvs, True


def _render_layer(mesh: bpy.types.Mesh, lightmap_is_hand_made: bool) -> str:
    layers = [layer for layer in mesh.uv_layers if lightmap_is_hand_made or layer.name != UV_LAYER]
    return next((str(layer.name) for layer in layers if layer.active_render), "")


def _has_area(positions: Floats, triangles: Indices) -> bool:
    # Nearly always the first triangle tells, and far sooner without arrays.
    a, b, c = map(Vector, positions[triangles[0]].tolist())
    if (b - a).cross(c - b).length > 100 * THINNEST * ((b - a).length_squared + (c - b).length_squared):
        return True
    edges = np.diff(positions[triangles].astype(np.float64), axis=1)
    doubled_areas = np.linalg.norm(np.cross(edges[:, 0], edges[:, 1]), axis=1)
    return bool((doubled_areas > THINNEST * np.square(edges).sum(axis=2).max(axis=1)).any())


def read_shape(mesh: bpy.types.Mesh, name: str, authored: bpy.types.Mesh | None, is_plain: bool) -> Shape:
    """`authored` is the artist's mesh that this one comes from; `is_plain` says that they are the same."""
    attributes = mesh.attributes
    positions = column(attributes["position"].data, "vector", np.float32, 3)
    corners = column(mesh.loop_triangles, "loops", np.uint32, 3)
    triangles = _at(column(attributes[".corner_vert"].data, "value", np.int32).view(np.uint32), corners)
    faces = column(mesh.loop_triangle_polygons, "value", np.int32).view(np.uint32)
    normals = _at(_finite(column(mesh.corner_normals, "vector", np.float32, 3)), corners)

    slots = np.zeros(len(faces), np.uint32)
    indices = attributes.get("material_index")
    if indices is not None and indices.domain == "FACE" and indices.data_type == "INT":
        slots = _at(np.maximum(column(indices.data, "value", np.int32), 0).view(np.uint32), faces)

    broken = 0
    if not -FARTHEST < positions.min() <= positions.max() < FARTHEST:
        is_broken = ~(np.abs(positions) < FARTHEST).all(axis=1)
        broken = int(is_broken.sum())
        positions[is_broken] = 0 if is_broken.all() else positions[is_broken.argmin()]
        collapsed = is_broken[triangles].any(axis=1)
        triangles[collapsed] = triangles[collapsed, :1]

    lightmap, is_hand_made = _lightmap(mesh, authored, is_plain)
    is_local = is_plain and authored is not None and not (authored.library or authored.override_library)
    return Shape(
        Mesh(
            name=name,
            positions=positions,
            triangles=triangles,
            corners=corners,
            faces=faces,
            normals=normals,
            slots=slots,
            texture_uvs=texture_uvs(mesh, _render_layer(mesh, is_hand_made), corners),
            lightmap_uvs=None if lightmap is None else _at(lightmap, corners),
            lightmap_is_hand_made=is_hand_made,
            datablock=name if is_local else None,
        ),
        broken,
        _has_area(positions, triangles),
    )


def _baked_colours(mesh: bpy.types.Mesh) -> list[str]:
    """The attributes that hold the last bake's light, which the next must not take for paint."""
    return [name for name in ATTRIBUTES if MARK in mesh.attributes and name in mesh.attributes]


def with_layers(read: Mesh, mesh: bpy.types.Mesh) -> Mesh:
    """Adds the layers that an engine's materials may name."""
    uvs = {
        layer.name: _at(_finite(column(layer.uv, "vector", np.float32, 2)), read.corners)
        for layer in mesh.uv_layers
    }
    colours, baked = {}, _baked_colours(mesh)
    for layer in (each for each in mesh.color_attributes if each.name not in baked):
        values = _finite(column(layer.data, "color", np.float32, 4)[:, :3])
        colours[layer.name] = values.take(
            read.corners if layer.domain == "CORNER" else read.triangles, axis=0
        )
        if layer.name == mesh.color_attributes.default_color_name:
            colours[""] = colours[layer.name]
    return replace(read, uv_layers=uvs, colour_layers=colours)


def copy_for_cycles(mesh: bpy.types.Mesh, scratch: Scratch) -> bpy.types.Mesh:
    """A copy of an evaluated mesh with the same Generated coordinates, which date from before modifiers."""
    copy, rest = scratch.own(mesh.copy()), scratch.own(bpy.data.meshes.new(NAME))
    for name in _baked_colours(copy):
        copy.attributes.remove(copy.attributes[name])
    rest.vertices.add(len(mesh.vertices))
    rest.vertices.foreach_set("co", column(mesh.vertices, "undeformed_co", np.float32, 3).ravel())
    for holder in (copy, rest):
        holder.use_auto_texspace = False
        holder.texspace_location, holder.texspace_size = mesh.texspace_location, mesh.texspace_size
    copy.texco_mesh = rest
    return copy


def content_key(mesh: Mesh, more: Iterable[NDArray[Any] | None] = ()) -> tuple[object, ...]:
    """Equal for meshes that would bake alike."""
    hand_made = mesh.lightmap_uvs if mesh.lightmap_is_hand_made else None
    arrays = (mesh.positions, mesh.triangles, mesh.faces, mesh.normals, mesh.slots, mesh.texture_uvs)
    return tuple(None if array is None else digest(array) for array in (*arrays, hand_made, *more))


_ATTRIBUTE_COLUMNS = {
    "FLOAT": ("value", np.float32, 1),
    "INT": ("value", np.int32, 1),
    "BOOLEAN": ("value", np.bool_, 1),
    "FLOAT2": ("vector", np.float32, 2),
    "FLOAT_VECTOR": ("vector", np.float32, 3),
    "FLOAT_COLOR": ("color", np.float32, 4),
    "BYTE_COLOR": ("color", np.float32, 4),
}


def instance_attribute(instancer: bpy.types.Object, name: str) -> tuple[NDArray[Any], NDArray[Any]] | None:
    """Where an evaluated object's instances lie in the world, and their values of an attribute."""
    geometry = instancer.evaluated_geometry()
    cloud = geometry.instances_pointcloud()
    layer = cloud and cloud.attributes.get(name)
    if not layer or layer.data_type not in _ATTRIBUTE_COLUMNS:
        return None
    places = column(cloud.attributes["instance_transform"].data, "value", np.float32, 16)[:, 12:]
    return (places @ np.array(instancer.matrix_world).T)[:, :3], column(
        layer.data, *_ATTRIBUTE_COLUMNS[layer.data_type]
    )


def attributes_key(mesh: bpy.types.Mesh) -> tuple[object, ...]:
    """Equal for meshes of one shape on which any material would look the same."""
    ours = {UV_LAYER, *_baked_colours(mesh)}
    columns = [
        (layer.name, digest(column(layer.data, *_ATTRIBUTE_COLUMNS[layer.data_type])))
        for layer in mesh.attributes
        if layer.data_type in _ATTRIBUTE_COLUMNS and not layer.is_internal and layer.name not in ours
    ]
    active = (
        mesh.attributes.default_color_name,
        *(layer.name for layer in mesh.uv_layers if layer.active_render and layer.name != UV_LAYER),
    )
    return (*columns, active, *mesh.texspace_location, *mesh.texspace_size)
