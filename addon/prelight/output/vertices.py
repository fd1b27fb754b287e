"""Vertex light as colour attributes, for the artist's own materials and for other exporters.

They only show the bake, which keeps the light itself. So an object that cannot take them loses nothing.
"""

from collections.abc import Container

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from ..core.snapshot import Floats, Mesh, Snapshot
from ..core.vertex_light import ATTRIBUTES, MARK, VertexLight
from ..sync.meshes import column
from . import vertex_nodes
from .record import has_bake

Holders = dict[int, bpy.types.Object]  # by the snapshot's copy


def show_colours(scene: bpy.types.Scene, snapshot: Snapshot, light: VertexLight | None) -> list[Problem]:
    """Replaces those of the scene's objects. Instances and linked objects have nowhere to keep any."""
    _remove_colours(_objects_of_other_bakes(scene) - set(scene.objects))
    if light is None:
        return []
    in_mesh, by_modifier, problems = _plan(scene, snapshot, light)
    layout = light.layout
    for index, holder in in_mesh.items():
        first, mesh = layout.first_rows[index], snapshot.copies[index].mesh
        rows = _by_corner(snapshot.meshes[mesh], layout.rows(index, mesh) - first)
        _write_attributes(holder.data, _colours(light.values[first : first + layout.row_counts[index]]), rows)
    if by_modifier:
        _add_modifiers(by_modifier, snapshot, light)
    return problems


def clear_colours(scene: bpy.types.Scene) -> None:
    _remove_colours(_objects_of_other_bakes(scene))


def _objects_of_other_bakes(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    return {each for other in bpy.data.scenes if other != scene and has_bake(other) for each in other.objects}


def _plan(
    scene: bpy.types.Scene, snapshot: Snapshot, light: VertexLight
) -> tuple[Holders, Holders, list[Problem]]:
    """The objects that take the attributes in their own mesh, those that need a modifier, and the rest."""
    objects = {each.name_full: each for each in scene.objects if each.type == "MESH" and each.is_editable}
    in_mesh, by_modifier, problems = {}, {}, []
    for index in np.flatnonzero(light.layout.row_counts).tolist():
        copy = snapshot.copies[index]
        holder = None if copy.is_instance else objects.get(copy.source)
        if holder is None:
            continue
        own = holder.data
        if MARK not in own.attributes and (taken := _taken_name(holder)):
            cause = f'It has its own attribute "{taken}", so its light is not shown as colour attributes.'
            problems.append(Problem(copy.name, cause, "Rename that attribute, and bake again."))
        elif own.users - own.use_fake_user == 1 and _is_as_baked(own, snapshot.meshes[copy.mesh]):
            in_mesh[index] = holder
        else:
            by_modifier[index] = holder
    return in_mesh, by_modifier, problems


def _taken_name(holder: bpy.types.Object) -> str | None:
    return next((n for n in ATTRIBUTES if n in holder.data.attributes or n in holder.vertex_groups), None)


def _is_as_baked(own: bpy.types.Mesh, mesh: Mesh) -> bool:
    if mesh.datablock != own.name_full or own.is_editmode:
        return False
    vertices = column(own.attributes[".corner_vert"].data, "value", np.int32)
    return np.array_equal(vertices, _by_corner(mesh, mesh.triangles))


def _by_corner(mesh: Mesh, numbers: NDArray[np.integer]) -> NDArray[np.int32]:
    """(T, 3) numbers, or one for all, in the order of Blender's face corners."""
    ordered = np.zeros(int(mesh.corners.max()) + 1, np.int32)
    ordered[mesh.corners] = numbers
    return ordered


def _colours(values: Floats) -> dict[str, Floats]:
    """RGBA by attribute, from rows of light."""
    colours = np.ones((len(ATTRIBUTES), len(values), 4), np.float32)
    colours[0, :, :3], colours[1:, :, :3] = values.mean(axis=1), values.swapaxes(0, 1)
    return dict(zip(ATTRIBUTES, colours, strict=True))


def _write_attributes(own: bpy.types.Mesh, colours: dict[str, Floats], rows: NDArray[np.int32]) -> None:
    """Blender would make a mesh's first colour attribute the one that is painted, rendered and exported."""
    layers = own.color_attributes
    chosen = layers.active_color_name, layers.default_color_name
    own.attributes.new(MARK, "BOOLEAN", "FACE")
    for name, values in colours.items():
        layers.new(name, "FLOAT_COLOR", "CORNER").data.foreach_set("color", values.take(rows, axis=0).ravel())
    layers.active_color_name, layers.default_color_name = chosen
    own.update_tag()


def _add_modifiers(holders: Holders, snapshot: Snapshot, light: VertexLight) -> None:
    layout = light.layout
    shapes: dict[tuple[int, bool], tuple[int, int]] = {}  # the first corner, and how many
    values, rows, vertices, inputs = [], [], [], []
    first_row = first_corner = 0
    for index in holders:
        first, number = layout.first_rows[index], snapshot.copies[index].mesh
        shape, mesh = (number, layout.is_one_colour(index)), snapshot.meshes[number]
        if shape not in shapes:
            rows.append(_by_corner(mesh, layout.rows(index, number) - first))
            vertices.append(_by_corner(mesh, mesh.triangles))
            shapes[shape] = first_corner, len(rows[-1])
            first_corner += len(rows[-1])
        values.append(light.values[first : first + layout.row_counts[index]])
        inputs.append((first_row, *shapes[shape]))
        first_row += len(values[-1])
    tree = vertex_nodes.make_nodes(_colours(np.concatenate(values)), *map(np.concatenate, (rows, vertices)))
    for holder, numbers in zip(holders.values(), inputs, strict=True):
        vertex_nodes.add_modifier(holder, tree, *numbers)


def _remove_colours(kept: Container[bpy.types.Object]) -> None:
    """From all but the objects that are `kept`, and so also from duplicates that were made since."""
    kept_meshes = set()
    for holder in bpy.data.objects:
        if holder in kept:
            kept_meshes.add(holder.data)
        elif holder.is_editable:
            vertex_nodes.remove_modifiers(holder)
    vertex_nodes.remove_unused_nodes()
    for own in bpy.data.meshes:
        if own.is_editable and MARK in own.attributes and own not in kept_meshes:
            _remove_attributes(own)


def _remove_attributes(own: bpy.types.Mesh) -> None:
    layers = own.color_attributes
    chosen = ["" if n in ATTRIBUTES else n for n in (layers.active_color_name, layers.default_color_name)]
    for name in (*ATTRIBUTES, MARK):
        if name in own.attributes:
            own.attributes.remove(own.attributes[name])
    layers.active_color_name = chosen[0] or layers.active_color_name
    layers.default_color_name = chosen[1] or layers.default_color_name
    own.update_tag()
