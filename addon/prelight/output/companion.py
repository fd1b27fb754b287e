"""Derived meshes, which hold the layout of geometry that cannot hold it itself."""

from collections.abc import Sequence
from contextlib import ExitStack

import bpy
import numpy as np

from ..core.snapshot import UV_LAYER, Floats, Indices
from .uv_layers import add_layer


def triangle_mesh(name: str, positions: Floats, triangles: Indices, uvs: Floats) -> bpy.types.Mesh:
    """A new mesh with the (T, 3, 2) `uvs` as its layer Lightmap."""
    # Blender allows no face to use a vertex twice, as the snapshot's collapsed triangles may.
    is_collapsed = (triangles == np.roll(triangles, 1, axis=1)).any(axis=1)
    extra = positions[triangles[is_collapsed].ravel()]
    corner_vertices = triangles.astype(np.int32)
    corner_vertices[is_collapsed] = len(positions) + np.arange(len(extra)).reshape(-1, 3)
    positions = np.concatenate([positions, extra])
    mesh = bpy.data.meshes.new(name)
    mesh.vertices.add(len(positions))
    mesh.loops.add(triangles.size)
    mesh.polygons.add(len(triangles))
    mesh.attributes["position"].data.foreach_set("vector", positions.ravel())
    mesh.attributes[".corner_vert"].data.foreach_set("value", corner_vertices.ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, triangles.size, 3, dtype=np.int32))
    mesh.update(calc_edges=True)
    add_layer(mesh, UV_LAYER, uvs)
    return mesh


def make_companion(name: str, meshes: Sequence[bpy.types.Mesh], undo: ExitStack) -> bpy.types.Scene | None:
    if not meshes:
        return None
    companion = bpy.data.scenes.new(name)
    undo.callback(lambda: bpy.data.batch_remove([*companion.objects, companion]))
    for mesh in meshes:
        companion.collection.objects.link(bpy.data.objects.new(mesh.name, mesh))
    return companion
