"""glTF materials, translated by Blender's own exporter from a swatch with one triangle for each."""

import io
import logging
from collections.abc import Iterable
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

import bpy
import numpy as np

from ..core.errors import PrelightError
from ..output.companion import triangle_mesh
from ..output.failures import operator_failure
from ..sync.scratch import Scratch, temporary_folder
from .glb import Glb, read_glb

TAKEN = ("materials", "textures", "samplers", "images", "extensionsUsed", "extensionsRequired")
# What Blender shows on an empty slot. glTF's own default is a one-sided metal.
PLAIN = {
    "name": "Default",
    "doubleSided": True,
    "pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.8, 0.8, 1], "metallicFactor": 0},
}


def add_materials(glb: Glb, names: Iterable[str | None]) -> dict[str | None, int]:
    """Returns the glTF material for each `name_full`, and for None, an empty slot."""
    known = {material.name_full: material for material in bpy.data.materials}
    wanted = dict.fromkeys(names)
    present = [name for name in wanted if name in known]
    numbers: dict[str | None, int] = {}
    if present:
        with temporary_folder() as folder:
            _export_swatch([known[name] for name in present], folder / "swatch.glb")
            document, buffer = read_glb(folder / "swatch.glb")
        glb.document |= {kind: document[kind] for kind in TAKEN if kind in document}
        for image in document.get("images", []):
            view = document["bufferViews"][image["bufferView"]]
            start = view.get("byteOffset", 0)
            image["bufferView"] = glb.add_view(buffer[start : start + view["byteLength"]])
        for primitive in document["meshes"][0]["primitives"]:
            slot = round(document["accessors"][primitive["attributes"]["POSITION"]]["min"][0])
            numbers[present[slot]] = primitive["material"]
            document["materials"][primitive["material"]]["name"] = known[present[slot]].name
    if len(numbers) < len(wanted):
        numbers = dict.fromkeys(wanted, glb.add("materials", PLAIN)) | numbers
    return numbers


def _export_swatch(materials: list[bpy.types.Material], path: Path) -> None:
    """The triangle of slot k starts at x = k, which tells the materials apart whatever their names."""
    if "io_scene_gltf2" not in bpy.context.preferences.addons:
        raise PrelightError(
            'Exporting needs Blender\'s add-on "glTF 2.0 format". Enable it in the Preferences.'
        )
    count = len(materials)
    positions = np.zeros((count, 3, 3), np.float32)
    positions[..., 0] = np.arange(count)[:, None]
    positions[:, 1, 1] = positions[:, 2, 2] = 1
    triangles = np.arange(3 * count, dtype=np.uint32).reshape(-1, 3)
    with ExitStack() as cleanup:
        scratch = cleanup.enter_context(Scratch())
        uvs = np.zeros((count, 3, 2), np.float32)
        mesh = scratch.own(triangle_mesh("Swatch", positions.reshape(-1, 3), triangles, uvs))
        collection = scratch.own(bpy.data.collections.new("Swatch"))
        for material in materials:
            mesh.materials.append(_translatable(material, scratch))
        mesh.polygons.foreach_set("material_index", np.arange(count, dtype=np.int32))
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
