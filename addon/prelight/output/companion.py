"""Derived meshes, which hold the layout of geometry that cannot hold it itself."""

from collections.abc import Sequence

import bpy
import numpy as np

from ..core.snapshot import UV_LAYER, Floats, Indices, Mesh, digest
from ..sync.meshes import column
from .record import Record, Shape
from .uv_layers import add_layer, read_uvs

# Relative. Another build of Blender rounds transforms and generated geometry differently.
TOLERANCE = 2e-6


def triangle_mesh(name: str, positions: Floats, triangles: Indices, uvs: Floats) -> bpy.types.Mesh:
    """A new mesh with the (T, 3, 2) `uvs` as its layer Lightmap."""
    # Blender allows no face to use a vertex twice, as the snapshot's collapsed triangles may.
    first, second, third = triangles.T
    is_collapsed = (first == second) | (second == third) | (third == first)
    corner_vertices = triangles.astype(np.int32)
    if is_collapsed.any():
        extra = positions[triangles[is_collapsed].ravel()]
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


def derived_uvs(shape: Shape) -> Floats | None:
    """(T, 3, 2), or None if the shape has no derived mesh, or the artist has edited its layer."""
    if not (shape.derived and UV_LAYER in shape.derived.uv_layers):
        return None
    uvs = read_uvs(shape.derived.uv_layers[UV_LAYER])
    return uvs.reshape(-1, 3, 2) if digest(uvs) == shape.uvs else None


def is_nearly(derived: bpy.types.Mesh, mesh: Mesh) -> bool:
    positions = column(derived.attributes["position"].data, "vector", np.float32, 3)
    stored = positions[column(derived.attributes[".corner_vert"].data, "value", np.int32)]
    wanted = mesh.positions[mesh.triangles.ravel()]
    return stored.shape == wanted.shape and bool(
        np.abs(stored - wanted).max() <= TOLERANCE * np.abs(wanted).max()
    )


def holders(record: Record) -> dict[bpy.types.Mesh, bpy.types.Object]:
    """The companion scene's object for each derived mesh."""
    derived = {shape.derived for shape in record.shapes if shape.derived}
    return {o.data: o for o in record.companion.objects if o.data in derived} if record.companion else {}


class Companion:
    """Gathers a bake's derived meshes. It takes over those of earlier bakes that would come out the same:
    light sets share them, and Blender needs a second to delete a few thousand objects.
    """

    def __init__(self, earlier: Sequence[Record], created: list[bpy.types.ID]) -> None:
        self._created = created
        self._holders: dict[tuple[str, str], bpy.types.Object] = {}
        self._scenes = [record.companion for record in earlier if record.companion]
        held = {mesh: holder for record in earlier for mesh, holder in holders(record).items()}
        shapes = (shape for record in earlier for shape in record.shapes)
        self._spare = {(s.geometry, s.uvs): (s, held[s.derived]) for s in shapes if s.derived in held}

    def derive(self, mesh: Mesh, geometry: str, uvs: Floats, parts: Indices | None) -> Shape:
        key = geometry, digest(uvs)
        if key in self._spare and derived_uvs(self._spare[key][0]) is not None:
            self._holders[key] = self._spare[key][1]
        elif key not in self._holders:
            name = f"Lightmapped {key[0][:6]}{key[1][:6]}"
            self._created.append(triangle_mesh(name, mesh.positions, mesh.triangles, uvs))
            self._created.append(bpy.data.objects.new(name, self._created[-1]))
            self._holders[key] = self._created[-1]
        return Shape(*key, parts, self._holders[key].data)

    def make_scene(self) -> bpy.types.Scene | None:
        if not self._holders:
            return None
        for scene in self._scenes:
            if set(scene.objects) == set(self._holders.values()):
                return scene
        scene = bpy.data.scenes.new("Prelight")
        self._created.append(scene)
        for holder in self._holders.values():
            scene.collection.objects.link(holder)
        return scene
