"""The layer Lightmap on the artist's own meshes: written, recognised and taken away again."""

from contextlib import ExitStack

import bpy
import numpy as np

from ..core.snapshot import OWN_UVS_KEY, UV_LAYER, Floats, Mesh, digest
from ..sync.meshes import column

MAX_UV_LAYERS = 8
# A mesh's custom property: the name of the all-zero layer that a bake put before Lightmap.
BLANK_UVS_KEY = "prelight_blank_uvs"


def by_corner(mesh: Mesh, uvs: Floats) -> Floats:
    """(T, 3, 2) UVs in the order of Blender's face corners."""
    # As one 8-byte item each, pairs scatter several times faster.
    pairs = np.zeros(int(mesh.corners.max(initial=0)) + 1, np.uint64)
    pairs[mesh.corners.ravel()] = np.ascontiguousarray(uvs, np.float32).view(np.uint64).ravel()
    return pairs.view(np.float32).reshape(-1, 2)


def read_uvs(layer: bpy.types.MeshUVLoopLayer) -> Floats:
    return column(layer.uv, "vector", np.float32, 2)


def add_layer(mesh: bpy.types.Mesh, name: str, uvs: Floats) -> None:
    mesh.uv_layers.new(name=name, do_init=False).uv.foreach_set("vector", uvs.ravel())


def write_own_layer(mesh: bpy.types.Mesh, uvs: Floats, undo: ExitStack) -> bool:
    """Writes per-corner UVs, unless the mesh cannot take them or the artist would lose something."""
    if mesh.is_editmode or len(mesh.loops) != len(uvs):
        return False
    if UV_LAYER in mesh.uv_layers:
        previous = _own_uvs(mesh)
        if previous is None:
            return False
        undo.callback(_overwrite, mesh, previous)
        _overwrite(mesh, uvs)
        return True
    if len(mesh.uv_layers) >= MAX_UV_LAYERS or UV_LAYER in mesh.attributes:
        return False
    undo.callback(remove_own_layer, mesh)
    if not mesh.uv_layers:
        # An only layer would be the one that textures read, and that the artist's next Unwrap overwrites.
        # Zeros are what textures read on a mesh without UVs.
        add_layer(mesh, "UVMap", np.zeros_like(uvs))
        mesh[BLANK_UVS_KEY] = mesh.uv_layers[0].name
    add_layer(mesh, UV_LAYER, uvs)
    mesh[OWN_UVS_KEY] = digest(uvs)
    return True


def remove_own_layer(mesh: bpy.types.Mesh) -> None:
    """Removes what a bake added. A layer that the artist has edited since is theirs, and stays."""
    if mesh.is_editmode:
        return
    layers = mesh.uv_layers
    if _own_uvs(mesh) is not None:
        layers.remove(layers[UV_LAYER])
    mesh.pop(OWN_UVS_KEY, None)
    blank = layers.get(mesh.pop(BLANK_UVS_KEY, ""))
    if blank and len(layers) == 1 and not read_uvs(blank).any():
        layers.remove(blank)


def _own_uvs(mesh: bpy.types.Mesh) -> Floats | None:
    if OWN_UVS_KEY not in mesh or UV_LAYER not in mesh.uv_layers:
        return None
    uvs = read_uvs(mesh.uv_layers[UV_LAYER])
    return uvs if digest(uvs) == mesh[OWN_UVS_KEY] else None


def _overwrite(mesh: bpy.types.Mesh, uvs: Floats) -> None:
    # Through `uv_layers`, Blender 4.5 would write into the array that it shares with the last undo step.
    mesh.attributes[UV_LAYER].data.foreach_set("vector", uvs.ravel())
    mesh[OWN_UVS_KEY] = digest(uvs)
    mesh.update_tag()
