"""A picture of the bake as a game would draw it, without a GPU: Cycles, with every surface emissive."""

import shutil
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.errors import PrelightError
from ..core.finishes import Print
from ..core.layout import Layout
from ..core.snapshot import BLACK, UV_LAYER, Floats, Snapshot
from ..output.companion import triangle_mesh
from ..output.failures import replacing_file, writing
from ..output.images import float_image
from ..output.pages import new_page_image
from ..output.scratch import scene_viewed_like
from ..output.uv_layers import add_layer
from ..sync.cycles import connect_surface, fresh_tree
from ..sync.scratch import Scratch, temporary_folder
from .pieces import Piece, is_shown, pieces, shown_colours, triangles_by_slot

MATERIAL_UVS = "Material"
UNBAKED_LIGHT = (0.5, 0.5, 0.5)
FILE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".exr": "OPEN_EXR"}


def render(
    path: Path,
    scene: bpy.types.Scene,
    camera: bpy.types.Object,
    snapshot: Snapshot,
    layout: Layout,
    page_files: list[bytes],
    size: tuple[int, int],
    samples: int,
    light_only: bool,
) -> None:
    if path.suffix.lower() not in FILE_FORMATS:
        raise PrelightError(f"Cannot write {path}: a picture must end in {', '.join(FILE_FORMATS)}.")
    with Scratch() as scratch:
        stage = scratch.own(_stage(scene, camera, size, samples))
        stage.render.image_settings.file_format = FILE_FORMATS[path.suffix.lower()]
        props = _Props(scratch, snapshot, layout, page_files, light_only)
        for piece in filter(is_shown, pieces(snapshot, layout)):
            stage.collection.objects.link(props.place(piece))
        with temporary_folder() as folder, writing(path), replacing_file(path) as partial:
            # Blender would read braces and hashes in the artist's path as a template.
            stage.render.filepath = str(folder / "picture")
            scratch.render(stage, write_still=True)
            shutil.move(folder / "picture", partial)


def _stage(scene: bpy.types.Scene, camera: bpy.types.Object, size: tuple[int, int], samples: int) -> Any:
    stage = scene_viewed_like(scene)
    stage.world, stage.camera = scene.world, camera
    stage.collection.objects.link(camera)
    stage.frame_current = scene.frame_current
    stage.render.engine, stage.render.use_file_extension = "CYCLES", False
    stage.render.resolution_x, stage.render.resolution_y = size
    stage.cycles.samples, stage.cycles.max_bounces, stage.cycles.transparent_max_bounces = samples, 0, 32
    stage.cycles.use_denoising = stage.cycles.use_adaptive_sampling = False
    return stage


class _Props:
    """Makes each mesh, material and image once."""

    def __init__(
        self, scratch: Scratch, snapshot: Snapshot, layout: Layout, page_files: list[bytes], light_only: bool
    ) -> None:
        self._scratch = scratch
        self._snapshot, self._layout, self._light_only = snapshot, layout, light_only
        self._pages = [scratch.own(new_page_image("Page", encoded)) for encoded in page_files]
        self._root = scratch.object(None)
        self._meshes: dict[tuple[Any, ...], bpy.types.Mesh] = {}
        self._materials: dict[tuple[int, int | None], bpy.types.Material] = {}

    def place(self, piece: Piece) -> bpy.types.Object:
        page = piece.placement.page if piece.placement else None
        key = (piece.copy.mesh, piece.part, piece.copy.materials, page)
        if key not in self._meshes:
            self._meshes[key] = self._mesh(piece, page)
        placed = self._scratch.object(self._meshes[key])
        world = Matrix(piece.copy.world_from_object.tolist())
        # An object's own transform cannot shear; its parent inverse can.
        placed.parent, placed.matrix_parent_inverse = self._root, world
        if piece.placement:
            placed["scale"], placed["offset"] = (*piece.placement.scale, 1.0), (*piece.placement.offset, 0.0)
        return placed

    def _mesh(self, piece: Piece, page: int | None) -> bpy.types.Mesh:
        source, laid = self._snapshot.meshes[piece.copy.mesh], self._layout.meshes[piece.copy.mesh]
        by_slot = triangles_by_slot(self._snapshot, self._layout, piece)
        chosen = np.concatenate(list(by_slot.values()))
        uvs = laid.uvs[chosen] if laid else np.zeros((len(chosen), 3, 2), np.float32)
        mesh = self._scratch.own(triangle_mesh("Piece", source.positions, source.triangles[chosen], uvs))
        if source.material_uvs is not None:
            add_layer(mesh, MATERIAL_UVS, source.material_uvs[chosen])
        mesh.polygons.foreach_set("material_index", source.slots[chosen].astype(np.int32))
        for number in piece.copy.materials:
            if (number, page) not in self._materials:
                self._materials[number, page] = self._material(number, page)
            mesh.materials.append(self._materials[number, page])
        return mesh

    def _material(self, number: int, page: int | None) -> bpy.types.Material:
        """emission + albedo x light where a ray stops, and the tint of what lies behind."""
        source, finish = self._snapshot.shown_materials[number], self._snapshot.finishes[number]
        material = self._scratch.own(bpy.data.materials.new("Piece"))
        material.cycles.emission_sampling = "NONE"
        tree = fresh_tree(material)
        colours = {
            name: self._printed(tree, found)
            if (found := getattr(finish, name))
            else self._colour(tree, values)
            for name, values in shown_colours(source).items()
        }
        light = UNBAKED_LIGHT if page is None else _page_light(tree, self._pages[page])
        albedo = (1.0, 1.0, 1.0) if self._light_only else colours["albedo"]
        shown = _vector_math(tree, "MULTIPLY", albedo, light)
        if source.transmit.factor != BLACK:
            passing = _node(tree, "ShaderNodeSeparateColor", colours["transmit"], mode="HSV").outputs[2]
            shown = _vector_math(tree, "MULTIPLY", shown, _vector_math(tree, "SUBTRACT", (1, 1, 1), passing))
        if not self._light_only:
            shown = _vector_math(tree, "ADD", shown, colours["emission"])
        shader = _node(tree, "ShaderNodeEmission", shown).outputs[0]
        if source.transmit.factor != BLACK:
            behind = _node(tree, "ShaderNodeBsdfTransparent", colours["transmit"]).outputs[0]
            shader = _node(tree, "ShaderNodeAddShader", shader, behind).outputs[0]
        connect_surface(tree, shader.node)
        return material

    def _printed(self, tree: bpy.types.NodeTree, wanted: Print) -> bpy.types.NodeSocket:
        uvs = _node(tree, "ShaderNodeUVMap", uv_map=MATERIAL_UVS).outputs[0]
        image = next(image for image in bpy.data.images if image.name_full == wanted.image)
        smoothing = "Linear" if wanted.is_smooth else "Closest"
        texel = _node(tree, "ShaderNodeTexImage", uvs, image=image, interpolation=smoothing).outputs
        colour = wanted.offset
        for value, gain in zip(
            (*_node(tree, "ShaderNodeSeparateXYZ", texel[0]).outputs, texel[1]), wanted.gains, strict=True
        ):
            if wanted.cutoff is not None:
                value = _node(tree, "ShaderNodeMath", value, wanted.cutoff, operation="GREATER_THAN").outputs[
                    0
                ]
            colour = _vector_math(tree, "MULTIPLY_ADD", value, gain, colour)
        return colour

    def _colour(self, tree: bpy.types.NodeTree, colours: Floats) -> bpy.types.NodeSocket:
        if colours.size == 3:
            return _node(tree, "ShaderNodeCombineXYZ", *colours.ravel()).outputs[0]
        uvs = _node(tree, "ShaderNodeUVMap", uv_map=MATERIAL_UVS).outputs[0]
        image = self._scratch.own(float_image("Texture", colours))
        return _node(tree, "ShaderNodeTexImage", uvs, image=image).outputs[0]


def _page_light(tree: bpy.types.NodeTree, page: bpy.types.Image) -> bpy.types.NodeSocket:
    scale, offset = (
        _node(tree, "ShaderNodeAttribute", attribute_type="OBJECT", attribute_name=f'["{name}"]').outputs[
            "Vector"
        ]
        for name in ("scale", "offset")
    )
    uvs = _node(tree, "ShaderNodeUVMap", uv_map=UV_LAYER).outputs[0]
    on_page = _vector_math(tree, "MULTIPLY_ADD", uvs, scale, offset)
    return _node(tree, "ShaderNodeTexImage", on_page, image=page, extension="EXTEND").outputs[0]


def _vector_math(tree: bpy.types.NodeTree, operation: str, *inputs: Any) -> bpy.types.NodeSocket:
    return _node(tree, "ShaderNodeVectorMath", *inputs, operation=operation).outputs[0]


def _node(tree: bpy.types.NodeTree, kind: str, *inputs: Any, **options: Any) -> bpy.types.Node:
    """Each input is a socket or a value."""
    node = tree.nodes.new(kind)
    for name, value in options.items():
        setattr(node, name, value)
    for socket, source in zip(node.inputs, inputs, strict=False):
        if isinstance(source, bpy.types.NodeSocket):
            tree.links.new(source, socket)
        else:
            socket.default_value = source
    return node
