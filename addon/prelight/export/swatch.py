"""Has Blender's own exporter translate materials, from a swatch with a triangle for each."""

import io
import logging
from collections.abc import Sequence
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import bpy
import numpy as np

from ..core.errors import PrelightError
from ..output.companion import triangle_mesh
from ..output.failures import operator_failure
from ..sync.scratch import Scratch


def export_swatch(materials: Sequence[tuple[bpy.types.Material, Sequence[str]]], path: Path) -> None:
    """The triangle of material k lies at x = k, which tells them apart whatever their names.

    Its UV layers are the one that renders, and then those named with it.
    """
    if "io_scene_gltf2" not in bpy.context.preferences.addons:
        raise PrelightError(
            'Exporting needs Blender\'s add-on "glTF 2.0 format". Enable it in the Preferences.'
        )
    with ExitStack() as cleanup:
        cleanup.callback(bpy.context.view_layer.update)  # Until then it lists the swatch's objects as None.
        scratch = cleanup.enter_context(Scratch())
        collection = scratch.own(bpy.data.collections.new("Swatch"))
        for number, (material, layers) in enumerate(materials):
            positions = np.array([(number, 0, 0), (number, 1, 0), (number, 0, 1)], np.float32)
            triangles, uvs = np.array([(0, 1, 2)], np.uint32), np.zeros((1, 3, 2), np.float32)
            mesh = scratch.own(triangle_mesh("Swatch", positions, triangles, uvs))
            mesh.uv_layers[0].name = "Prelight swatch"
            for layer in layers:
                mesh.uv_layers.new(name=layer)
            mesh.materials.append(_translatable(_pruned(material, scratch), scratch))
            collection.objects.link(scratch.object(mesh))
        bpy.context.scene.collection.children.link(collection)
        cleanup.callback(logging.disable, logging.root.manager.disable)
        # The exporter logs each of its steps, and calls it an error that optional compressors are missing.
        logging.disable()
        cleanup.enter_context(redirect_stdout(io.StringIO()))
        # Otherwise the exporter would leave Edit Mode, and go to frame 0 and back.
        with operator_failure("Cannot export the materials"), bpy.context.temp_override(active_object=None):
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                collection=collection.name,
                export_current_frame=True,
                export_animations=False,
            )


def _pruned(material: bpy.types.Material, scratch: Scratch) -> bpy.types.Material:
    """Only the shaders that Cycles renders, as the bake read those. The exporter would take EEVEE's."""
    output = material.node_tree and material.node_tree.get_output_node("CYCLES")
    if not output:
        return material
    idle = _idle_nodes(material.node_tree, output)
    if not idle and output.target == "ALL":
        return material
    stand_in = scratch.own(material.copy())
    tree = stand_in.node_tree
    for name in idle:
        tree.nodes.remove(tree.nodes[name])
    tree.nodes[output.name].target = "ALL"
    tree.nodes[output.name].is_active_output = True
    return stand_in


def _idle_nodes(tree: bpy.types.NodeTree, output: bpy.types.Node) -> list[str]:
    used, found = set(), {output}
    while found:
        used |= found
        found = {link.from_node for link in tree.links if link.to_node in found} - used
    return [
        node.name
        for node in tree.nodes
        if node not in used
        and (node.type == output.type or any(socket.type == "SHADER" for socket in node.outputs))
    ]


def _translatable(material: bpy.types.Material, scratch: Scratch) -> bpy.types.Material:
    """The exporter knows only the Principled BSDF, so a lone Diffuse BSDF becomes one, in a copy."""
    kinds = [node.type for node in material.node_tree.nodes] if material.node_tree else []
    if kinds.count("BSDF_DIFFUSE") != 1 or "BSDF_PRINCIPLED" in kinds:
        return material
    stand_in = scratch.own(material.copy())
    tree = stand_in.node_tree
    replaced = next(node for node in tree.nodes if node.type == "BSDF_DIFFUSE")
    principled = tree.nodes.new("ShaderNodeBsdfPrincipled")
    principled.inputs["Roughness"].default_value = 1
    principled.inputs["Specular IOR Level"].default_value = 0
    taken = {"Base Color": replaced.inputs["Color"], "Normal": replaced.inputs["Normal"]}
    for link in replaced.outputs[0].links:
        mix = link.to_node
        behind = [each.from_node.type for each in mix.inputs[1].links] if mix.type == "MIX_SHADER" else []
        if behind == ["BSDF_TRANSPARENT"]:
            replaced, taken["Alpha"] = mix, mix.inputs[0]
    for name, socket in taken.items():
        principled.inputs[name].default_value = socket.default_value
        for link in socket.links:
            tree.links.new(link.from_socket, principled.inputs[name])
    for socket in [link.to_socket for link in replaced.outputs[0].links]:
        tree.links.new(principled.outputs[0], socket)
    return stand_in
