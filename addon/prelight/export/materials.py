"""The materials of scene.glb."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import bpy
import numpy as np

from ..core.details import Detail
from ..core.errors import Problem
from ..core.snapshot import Copy, Material
from ..sync.nodes import node_tree, reading_trees, surface, upstream, uv_layer
from ..sync.scratch import temporary_folder
from ..sync.shading import Shading
from .expressible import SURFACES, inexpressible
from .glb import Glb, read_glb
from .images import write_png
from .layers import Reads, colour_feeders, colour_layer
from .outline import custom_properties
from .pieces import shown_colours
from .reliefs import top_down_transform
from .showing import Showing
from .swatch import export_swatch

TAKEN = ("materials", "textures", "samplers", "images", "extensionsUsed", "extensionsRequired")
TRANSFORM = "KHR_texture_transform"
MOST_UV_LAYERS = 8  # on a mesh in Blender
# What Blender shows on an empty slot. glTF's own default is a one-sided metal.
PLAIN = {
    "name": "Default",
    "doubleSided": True,
    "pbrMetallicRoughness": {"baseColorFactor": [0.8, 0.8, 0.8, 1], "metallicFactor": 0},
}


@dataclass(frozen=True)
class Exported:
    index: int
    reads: Reads


Materials = dict[str | None, Exported]  # by `name_full`, and under None for an empty slot


@dataclass(frozen=True, eq=False)
class _Source:
    material: bpy.types.Material
    baked: Material
    surface_layer: str
    named_layers: list[str]
    lost_nodes: list[str]


def material_names(copy: Copy) -> tuple[str | None, ...]:
    return copy.material_names or (None,) * len(copy.materials)


def add_materials(glb: Glb, showing: Showing, problems: list[Problem]) -> Materials:
    known, snapshot = {material.name_full: material for material in bpy.data.materials}, showing.snapshot
    outfits = {(material_names(copy), copy.materials) for copy in snapshot.copies}
    wanted = {
        name: number for outfit in sorted(outfits, key=str) for name, number in zip(*outfit, strict=True)
    }
    with reading_trees():
        sources = [
            _source(known[name], snapshot.materials[wanted[name]], name in showing.details)
            for name in sorted(filter(None, wanted))
            if name in known
        ]
    exported: Materials = {}
    for source, index in _translate(glb, sources):
        name, translated = source.material.name_full, glb.document["materials"][index]
        translated["name"] = source.material.name
        exported[name] = Exported(
            index, Reads(_number_uvs(translated, source), colour_layer(source.material))
        )
        if source.lost_nodes:
            problems.append(_name_loss(source))
            _keep_mean_colour(translated, source)
        if properties := custom_properties(source.material):
            translated["extras"] = properties
        if detail := showing.details.get(name):
            _add_relief(glb, translated, name, detail)
    if len(exported) < len(wanted):
        exported = dict.fromkeys(wanted, Exported(glb.add("materials", PLAIN), Reads())) | exported
    return exported


def _source(material: bpy.types.Material, baked: Material, has_relief: bool) -> _Source:
    plug = surface(material) if node_tree(material) else None
    layers = sorted(set(filter(None, map(uv_layer, upstream(plug))))) if plug else []
    lost = inexpressible(plug, has_relief) if plug else []
    return _Source(
        material, baked, Shading("", material, ()).surface_layer, layers[: MOST_UV_LAYERS - 1], lost
    )


def _translate(glb: Glb, sources: list[_Source]) -> list[tuple[_Source, int]]:
    """Moves what Blender's exporter makes of the materials into `glb`."""
    if not sources:
        return []
    with temporary_folder() as folder:
        export_swatch([(source.material, source.named_layers) for source in sources], folder / "swatch.glb")
        document, buffer = read_glb(folder / "swatch.glb")
    glb.document |= {kind: document[kind] for kind in TAKEN if kind in document}
    for image in document.get("images", []):
        view = document["bufferViews"][image["bufferView"]]
        start = view.get("byteOffset", 0)
        image["bufferView"] = glb.add_view(buffer[start : start + view["byteLength"]])
    primitives = (mesh["primitives"][0] for mesh in document["meshes"])
    return [
        (sources[round(document["accessors"][each["attributes"]["POSITION"]]["min"][0])], each["material"])
        for each in primitives
    ]


def _textures(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    for key, value in item.items():
        if isinstance(value, dict):
            yield from [value] if key.endswith("Texture") else _textures(value)


def _number_uvs(translated: dict[str, Any], source: _Source) -> tuple[str, ...]:
    """Turns the swatch's UV sets into the export's, and returns the layers of TEXCOORD_2 and on."""
    others: list[str] = []
    for texture in _textures(translated):
        layer = ("", *source.named_layers)[max(texture.pop("texCoord", 0), 0)]
        texture.get("extensions", {}).get(TRANSFORM, {}).pop("texCoord", None)
        if layer != source.surface_layer:
            others += [layer] * (layer not in others)
            texture["texCoord"] = 2 + others.index(layer)
    return tuple(others)


def _name_loss(source: _Source) -> Problem:
    nodes = ", ".join(f'"{name}"' for name in source.lost_nodes)
    cause = (
        f"glTF cannot hold its node{'s' * (len(source.lost_nodes) > 1)} {nodes}, so it looks different there."
    )
    remedy = "Bake them into images on a Principled BSDF, or rebuild the material in the engine."
    return Problem(source.material.name_full, cause, remedy)


def _keep_mean_colour(translated: dict[str, Any], source: _Source) -> None:
    """A base colour that is lost becomes the mean that the bake bounced."""
    base = translated.setdefault("pbrMetallicRoughness", {"metallicFactor": 0})
    surfaces = sum(node.type in SURFACES for node in source.material.node_tree.nodes)
    is_lost = surfaces != 1 or colour_feeders(source.material)
    if is_lost and "baseColorTexture" not in base and colour_layer(source.material) is None:
        mean = shown_colours(source.baked)["albedo"].mean(axis=(0, 1), dtype=float).clip(0, 1)
        base["baseColorFactor"] = [*mean.tolist(), base.get("baseColorFactor", [1] * 4)[3]]


def _add_relief(glb: Glb, translated: dict[str, Any], name: str, detail: Detail) -> None:
    """Names the MI maps, and gives a material that has only heights a normal map."""
    if detail.relief:
        translated.setdefault("extras", {})["prelight_relief"] = name
    if not isinstance(detail.normals, np.ndarray):
        return
    with temporary_folder() as folder:
        write_png(
            folder / "normal.png", np.rint(255 * detail.normals[::-1, :, :3].clip(0, 1)).astype(np.uint8)
        )
        view = glb.add_view((folder / "normal.png").read_bytes())
    image = glb.add(
        "images", {"name": f"{translated['name']} normal", "mimeType": "image/png", "bufferView": view}
    )
    translated["normalTexture"] = {"index": glb.add("textures", {"source": image})}
    (a, b, x), (c, d, y) = top_down_transform(detail)
    if not np.allclose((a, b, x, c, d, y), (1, 0, 0, 0, 1, 0)):
        turn = math.atan2(-c, a)
        scale = [math.hypot(a, c), b * math.sin(turn) + d * math.cos(turn)]
        translated["normalTexture"]["extensions"] = {
            TRANSFORM: {"offset": [x, y], "rotation": turn, "scale": scale}
        }
        glb.use(TRANSFORM)
