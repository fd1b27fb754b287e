"""The mesh layers that a glTF material reads: vertex colours and named UVs."""

from dataclasses import dataclass

import bpy

from ..core.snapshot import Floats, Mesh

COLOUR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color"}


@dataclass(frozen=True)
class Reads:
    uv_layer: str = ""  # empty for the one that renders
    colour_layer: str | None = None  # empty for the one that renders; None for no colours

    def uvs(self, mesh: Mesh) -> Floats | None:
        """(T, 3, 2)"""
        return mesh.uv_layers.get(self.uv_layer, mesh.texture_uvs)

    def colours(self, mesh: Mesh) -> Floats | None:
        """(T, 3, 3), scene linear."""
        return None if self.colour_layer is None else mesh.colour_layers.get(self.colour_layer)


def reads_by_material() -> dict[str | None, Reads]:
    return {material.name_full: _reads(material) for material in bpy.data.materials}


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
    return Reads(uv_layers.pop() if len(uv_layers) == 1 else "", colour_layer)
