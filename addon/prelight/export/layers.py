"""The mesh layers that a glTF material reads and the snapshot does not hold: vertex colours and named UVs."""

from dataclasses import dataclass

import bpy
import numpy as np

from ..core.errors import Problem
from ..core.snapshot import Floats, Mesh
from ..sync.meshes import column, texture_uvs

COLOUR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color"}


@dataclass(frozen=True)
class Reads:
    uv_layer: str | None = None  # None for the one that renders
    colour_layer: str | None = None  # empty for the one that renders; None for no colours


class Layers:
    """Takes them from the artist's mesh, so generated geometry goes without, and is named."""

    def __init__(self) -> None:
        self.problems: dict[str, Problem] = {}
        self._meshes = {mesh.name: mesh for mesh in bpy.data.meshes if not (mesh.library or mesh.is_editmode)}
        self._reads: dict[str | None, Reads] = {m.name_full: _reads(m) for m in bpy.data.materials}

    def read_by(self, material: str | None) -> Reads:
        return self._reads.get(material, Reads())

    def uvs(self, mesh: Mesh, reads: Reads) -> Floats | None:
        """(T, 3, 2)"""
        source = self._meshes.get(mesh.datablock)
        named = texture_uvs(source, reads.uv_layer, mesh.corners) if source and reads.uv_layer else None
        return mesh.texture_uvs if named is None else named

    def colours(self, mesh: Mesh, reads: Reads) -> Floats | None:
        """(T, 3, 3), scene linear."""
        if reads.colour_layer is None:
            return None
        source = self._meshes.get(mesh.datablock)
        if source is None:
            cause = (
                "Its vertex colours are not exported, because its mesh is generated, linked or being edited."
            )
            self.problems[mesh.name] = Problem(mesh.name, cause, "Apply its modifiers, or make it local.")
            return None
        layers = source.color_attributes
        layer = layers.get(reads.colour_layer or layers.default_color_name)
        if layer is None:
            return None
        values: Floats = np.clip(np.nan_to_num(column(layer.data, "color", np.float32, 4)[:, :3]), 0, 1)
        return values.take(mesh.corners if layer.domain == "CORNER" else mesh.triangles, axis=0)


def _reads(material: bpy.types.Material) -> Reads:
    """glTF's vertex colours multiply the base colour, and the export has one set of UVs for textures."""
    nodes = material.node_tree.nodes if material.node_tree else ()
    uv_layers = {node.uv_map for node in nodes if node.type == "UVMAP" and node.outputs[0].is_linked}
    feeding = [
        link.from_node
        for node in nodes
        if node.type in COLOUR_INPUTS
        for link in node.inputs[COLOUR_INPUTS[node.type]].links
    ]
    for node in feeding:  # grows as it goes
        if node.type in ("MIX", "MIX_RGB") and node.blend_type == "MULTIPLY":
            links = [link for socket in node.inputs if socket.type == "RGBA" for link in socket.links]
            feeding += [link.from_node for link in links if link.from_node not in feeding]
    colour_layer = next((node.layer_name for node in feeding if node.type == "VERTEX_COLOR"), None)
    return Reads(uv_layers.pop() if len(uv_layers) == 1 else None, colour_layer)
