"""A picture of the bake as a game would draw it, without a GPU: Cycles, with every surface emissive."""

import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.results import Light
from ..core.snapshot import Floats
from ..output.companion import triangle_mesh
from ..output.failures import replacing_file, writing
from ..output.graphs import Geometry, point_table
from ..output.scratch import scene_viewed_like
from ..output.uv_layers import add_layer
from ..sync.scratch import Scratch, temporary_folder
from . import picture_nodes as nodes
from .pieces import Piece, is_shown, pieces, triangles_by_slot
from .showing import EACH_VERTEX, Showing, look_up_of

UNBAKED_LIGHT = (0.25, 0.25, 0.25)
FILE_FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".exr": "OPEN_EXR"}
_PLACE = "world_from_copy"
_SIDES = {"front": (1.0, 0.0, 0.0), "back": (0.0, 1.0, 0.0), "both": (0.5, 0.5, 0.0)}  # their shares


def render(
    path: Path,
    scene: bpy.types.Scene,
    camera: bpy.types.Object,
    showing: Showing,
    size: tuple[int, int],
    samples: int,
    light_only: bool,
) -> None:
    if path.suffix.lower() not in FILE_FORMATS:
        raise PrelightError(f"Cannot write {path}: a picture must end in {', '.join(FILE_FORMATS)}.")
    with Scratch() as scratch:
        stage = scratch.own(_stage(scene, camera, size, samples))
        stage.render.image_settings.file_format = FILE_FORMATS[path.suffix.lower()]
        props = Props(scratch, scene, nodes.Materials(scratch, showing, light_only))
        for _, placed in props.place(filter(is_shown, pieces(showing.snapshot, showing.layout))):
            stage.collection.objects.link(placed)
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


def _vertex_light(light: Light, rows: NDArray[np.int64]) -> Floats:
    """(..., 4): flat light, and the visibility of a sun that it lacks."""
    assert light.vertices is not None
    seen = light.vertices.sun_visibility[rows, None] * light.is_sun_apart
    return np.concatenate([light.vertices.values[rows].mean(axis=-2), seen], axis=-1)


class Props:
    """Makes each mesh once, unless its copies differ in their light."""

    def __init__(self, scratch: Scratch, scene: bpy.types.Scene, materials: nodes.Materials) -> None:
        self._scratch, self._showing, self._materials = scratch, materials.showing, materials
        self._heights = {source.name_full: look_up_of(source).height for source in scene.objects}
        self._root = scratch.object(None)
        self._meshes: dict[tuple[Any, ...], bpy.types.Mesh] = {}

    def place(self, shown: Iterable[Piece]) -> Iterator[tuple[str, bpy.types.Object]]:
        """Objects that show them, each with a name for it."""
        scatters = defaultdict(list)
        for piece in shown:
            copy, rows = piece.copy, self._showing.vertex_rows(piece.index)
            if copy.is_instance and rows and rows[1] is None:
                scatters[copy.source, copy.mesh, copy.materials, copy.side].append(piece)
            else:
                yield piece.name, self._object(piece)
        for (source, *_), members in scatters.items():
            yield source, self._scatter(members)

    def _scatter(self, members: list[Piece]) -> bpy.types.Object:
        """Instances, since Blender makes and deletes objects in quadratic time."""
        scratch, first, numbers = self._scratch, members[0], [piece.index for piece in members]
        prototype = scratch.object(self._mesh(first, "INSTANCER", {}))
        prototype[nodes.SIDES] = _SIDES[first.copy.side]
        matrices = np.array([piece.copy.world_from_object.T for piece in members], np.float32)
        columns = {_PLACE: ("FLOAT4X4", matrices)}
        for name, light in self._materials.lights.items():
            assert light.vertices is not None
            columns[name] = "FLOAT_COLOR", _vertex_light(light, light.vertices.layout.first_rows[numbers])
        graph = Geometry(".Scatter")
        scratch.own(graph.tree)
        shape = graph.node("GeometryNodeObjectInfo", prototype, True)[-1]
        copies = graph.node("GeometryNodeInstanceOnPoints", graph.node("NodeGroupInput")[0], None, shape)[0]
        placed = graph.node(
            "GeometryNodeSetInstanceTransform", copies, None, graph.attribute(_PLACE, "FLOAT4X4")
        )
        graph.node("NodeGroupOutput", placed[0])
        holder = scratch.object(scratch.own(point_table("Scatter", columns)))
        holder.modifiers.new("Scatter", "NODES").node_group = graph.tree
        return holder

    def _object(self, piece: Piece) -> bpy.types.Object:
        copy, placement = piece.copy, piece.placement
        lights = {} if placement else self._materials.lights
        corners = np.broadcast_arrays(*(self._corner_light(piece, each) for each in lights.values()))
        light = dict(zip(lights, corners, strict=True))
        source = placement.page if placement else "OBJECT" if light[nodes.LIGHT].size == 4 else "GEOMETRY"
        key = copy.mesh, piece.part, copy.materials, source, source == "GEOMETRY" and copy.name
        if key not in self._meshes:
            self._meshes[key] = self._mesh(piece, source, light)
        placed = self._scratch.object(self._meshes[key])
        # An object's own transform cannot shear; its parent inverse can.
        placed.parent, placed.matrix_parent_inverse = self._root, Matrix(copy.world_from_object.tolist())
        placed[nodes.SIDES] = _SIDES[copy.side]
        if placement:
            placed[nodes.SCALE], placed[nodes.OFFSET] = (*placement.scale, 1.0), (*placement.offset, 0.0)
        elif source == "OBJECT":
            for name, values in light.items():
                placed[name] = values.ravel().tolist()
        return placed

    def _corner_light(self, piece: Piece, light: Light) -> Floats:
        """(T, 3, 4), or (1, 1, 4): flat light, and the visibility of a sun that it lacks."""
        copy = piece.copy
        if light.vertices and self._showing.lit_by(piece.index) == "VERTEX":
            return _vertex_light(light, light.vertices.layout.rows(piece.index, copy.mesh))
        probes = light.probes or light.hemispheres
        if probes is None:
            return np.array([[[*UNBAKED_LIGHT, 0]]], np.float32) * (light is self._showing.light)
        mesh, matrix = self._showing.snapshot.meshes[copy.mesh], copy.world_from_object
        points = mesh.positions[mesh.triangles.ravel()] @ matrix[:3, :3].T + matrix[:3, 3]
        if (height := self._heights[copy.source]) != EACH_VERTEX:
            low, high = self._showing.bounds(piece.index)
            points[:] = low + (high - low) * (0.5, 0.5, height)
        normals = mesh.normals.reshape(-1, 3) @ np.linalg.pinv(matrix[:3, :3])
        normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-30)
        field = light.probes
        seen = (
            field.layout.look_up(points, field.sun_visibility) if field else np.zeros(len(points), np.float32)
        )
        return np.column_stack([probes.light(points, normals), seen]).astype(np.float32).reshape(-1, 3, 4)

    def _mesh(self, piece: Piece, source: nodes.Source, light: dict[str, Floats]) -> bpy.types.Mesh:
        snapshot, layout = self._showing.snapshot, self._showing.layout
        read, laid = snapshot.meshes[piece.copy.mesh], layout.meshes[piece.copy.mesh]
        chosen = np.concatenate(list(triangles_by_slot(snapshot, layout, piece).values()))
        uvs = laid.uvs[chosen] if laid else np.zeros((len(chosen), 3, 2), np.float32)
        mesh = self._scratch.own(triangle_mesh("Piece", read.positions, read.triangles[chosen], uvs))
        if read.material_uvs is not None:
            add_layer(mesh, nodes.MATERIAL_UVS, read.material_uvs[chosen])
        normals = mesh.attributes.new(nodes.NORMAL, "FLOAT_VECTOR", "CORNER")
        normals.data.foreach_set("vector", read.normals[chosen].ravel())
        for name, values in light.items() if source == "GEOMETRY" else ():
            colours = mesh.attributes.new(name, "FLOAT_COLOR", "CORNER")
            colours.data.foreach_set("color", values[chosen].ravel())
        mesh.polygons.foreach_set("material_index", read.slots[chosen].astype(np.int32))
        for number in piece.copy.materials:
            mesh.materials.append(self._materials.get(number, source))
        return mesh
