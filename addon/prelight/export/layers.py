"""The mesh layers that a glTF material reads: vertex colours and named UVs."""

from dataclasses import dataclass

import bpy

from ..core.snapshot import Floats, Mesh

COLOUR_INPUTS = {"BSDF_PRINCIPLED": "Base Color", "BSDF_DIFFUSE": "Color"}


@dataclass(frozen=True)
class Reads:
    """An empty name stands for the layer that renders."""

    other_uv_layers: tuple[str, ...] = ()  # besides `Mesh.surface_uvs`: TEXCOORD_2 and on
    colour_layer: str | None = None  # None for no colours

    def other_uvs(self, mesh: Mesh) -> list[Floats | None]:
        """Each (T, 3, 2)."""
        return [mesh.uv_layers.get(name, mesh.texture_uvs) for name in self.other_uv_layers]

    def colours(self, mesh: Mesh) -> Floats | None:
        """(T, 3, 3), scene linear."""
        return None if self.colour_layer is None else mesh.colour_layers.get(self.colour_layer)


def colour_feeders(material: bpy.types.Material) -> list[bpy.types.Node]:
    """The nodes whose product is the base colour."""
    nodes = material.node_tree.nodes if material.node_tree else ()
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
    return feeding


def colour_layer(material: bpy.types.Material) -> str | None:
    """glTF's vertex colours multiply the base colour."""
    return next((node.layer_name for node in colour_feeders(material) if node.type == "VERTEX_COLOR"), None)
