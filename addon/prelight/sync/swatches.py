"""The values of materials' graphs, from one Cycles render: on flat tiles, or on the objects themselves."""

from collections.abc import Mapping
from dataclasses import dataclass

import bpy
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ..core.snapshot import UV_LAYER, Floats
from .context import Reading
from .cycles import BOARD, SQUARE, Clone, connect_surface
from .meshes import Shape
from .mosaic import Mosaic, triangle_normals
from .nodes import MISSING_GREY, Frame, Ray, as_graph, upstream
from .panoramas import Doubles
from .shading import PLACE, Shading, Varying, trait
from .traits import Value

_TILES_IN_A_ROW = 64


@dataclass(frozen=True, eq=False)
class Tile:
    """The unit square of a frame, sampled on a grid."""

    frame: Frame
    size: int


@dataclass(frozen=True, eq=False)
class Surface:
    """Some triangles of one placed shape, sampled as a mosaic."""

    placement: int
    shape: Shape
    world_from_object: Doubles
    slots: tuple[int, ...]
    triangles: NDArray[np.intp]
    mosaic: Mosaic


@dataclass(frozen=True, eq=False)
class Swatch:
    shading: Shading
    inputs: tuple[Varying, ...]
    ray: Ray
    traits: Mapping[str, Value]
    on: Tile | Surface


def evaluate(swatches: list[Swatch], reading: Reading) -> list[dict[Varying, Floats]]:
    """For each swatch, (samples, 3) values of each of its inputs."""
    if not swatches:
        return []
    rig = _Rig(reading)
    numbers, points, normals, lifts = zip(*map(rig.add, swatches), strict=True)
    facing = np.concatenate(normals)
    towards = np.concatenate([_views(normal) for normal in normals])
    lengths = np.repeat(lifts, [len(p) for p in points]) / np.einsum("nx,nx->n", towards, facing)
    starts = np.concatenate(points) + towards * lengths[:, None]
    passes = rig.studio.trace(starts, -towards, 1 + max(len(swatch.inputs) for swatch in swatches))[1:]

    results = []
    splits = np.split(passes, np.cumsum([len(p) for p in points])[:-1], axis=1)
    for swatch, number, (hit, *values) in zip(swatches, numbers, splits, strict=True):
        # A ray can meet a coplanar stranger first, or miss a sliver.
        is_lost = np.abs(hit[:, 0] - number) > 0.25
        for samples in values if is_lost.any() else ():
            samples[is_lost] = MISSING_GREY if is_lost.all() else samples[~is_lost].mean(axis=0)
        results.append(dict(zip(swatch.inputs, values, strict=False)))
    return results


def _views(normals: Doubles) -> Doubles:
    """Cosine-distributed about each normal, so that Fresnel and Layer Weight come out at their means."""
    steps = np.arange(len(normals))
    heights, azimuths = 1 - 1.995 * ((steps * 0.7548776662 + 0.5) % 1), 2 * np.pi * (steps * 0.5698402910 % 1)
    across = np.cross(normals, np.where(np.abs(normals[:, :1]) < 0.5, (1, 0, 0), (0, 1, 0)))
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    cosines = np.sqrt((1 + heights) / 2)[:, None]
    around = across * np.cos(azimuths)[:, None] + np.cross(normals, across) * np.sin(azimuths)[:, None]
    views: Doubles = normals * cosines + around * np.sqrt(1 - cosines**2)
    return views


def _property_name(name: str) -> str:
    return f"prelight {name}"[:63]


class _Rig:
    """The studio's objects and materials."""

    def __init__(self, reading: Reading) -> None:
        self.studio = reading.studio()
        self._materials: dict[tuple[object, ...], tuple[int, bpy.types.Material]] = {}
        self._squares: dict[int, bpy.types.Mesh] = {}
        self._objects: dict[int, bpy.types.Object] = {}
        self._parent = reading.scratch.object(None)
        self._tiles = 0

    def add(self, swatch: Swatch) -> tuple[int, Doubles, Doubles, float]:
        """The number that its material writes, its points and normals, and how far above them rays start."""
        key = (swatch.shading, swatch.inputs, swatch.ray, isinstance(swatch.on, Tile))
        if key not in self._materials:
            number = len(self._materials) + 1
            self._materials[key] = number, self._material(swatch, number)
        number, material = self._materials[key]
        if isinstance(swatch.on, Tile):
            holder, points, normals = self._tile(swatch.on, number, material)
        else:
            holder, points, normals = self._surface(swatch.on, material)
        for name, value in swatch.traits.items():
            if name != PLACE:
                holder[_property_name(name)] = value
        # Some ten steps of a float clear the surface.
        return (
            number,
            points,
            normals,
            1e-6 * float(np.abs(points).max()) + 1e-5 * float(np.ptp(points, axis=0).max()),
        )

    def _material(self, swatch: Swatch, number: int) -> bpy.types.Material:
        """An opaque copy that writes its number to pass 0, and each input to a later pass."""
        clone = Clone(swatch.shading.material, self.studio.scratch)
        for index, value in enumerate(swatch.inputs):
            plug = as_graph(value).plug
            clone.tap(plug, index + 1)
        for value in swatch.inputs:
            plug = as_graph(value).plug
            clone.see_as(plug, swatch.ray)
            for output in upstream(plug):
                # A stand-in has another name and place than the artist's object, so it is told them.
                if (name := trait(output)) and name != "Material Index":
                    is_alpha = ":" in name and output.socket.name == "Alpha"
                    node = clone.substitute(output, "ShaderNodeAttribute", "Alpha" if is_alpha else "Color")
                    node.attribute_type, node.attribute_name = "OBJECT", _property_name(name)
        clone.pass_input(0).default_value = (number, number, number, 1)
        tree = clone.tree(())
        for socket in tree.get_output_node("CYCLES").inputs:
            for link in socket.links:
                tree.links.remove(link)
        connect_surface(tree, tree.nodes.new("ShaderNodeBsdfDiffuse"))
        return clone.owner

    def _tile(
        self, tile: Tile, number: int, material: bpy.types.Material
    ) -> tuple[bpy.types.Object, Doubles, Doubles]:
        if number not in self._squares:
            rows = np.reshape(tile.frame.image_from_uv, (2, 3))
            uvs = (SQUARE - rows[:, 2]) @ np.linalg.pinv(rows[:, :2]).T
            self._squares[number] = self.studio.square(material, uvs, tile.frame.layer or "UVMap")
        row, column = divmod(self._tiles, _TILES_IN_A_ROW)
        self._tiles += 1
        corner = BOARD + np.array([2 * column, 2 * row, -4])
        holder = self.studio.scratch.object(self._squares[number], self.studio.scene)
        holder.location = corner
        y, x = (np.indices((tile.size, tile.size)).reshape(2, -1) + 0.5) / tile.size
        points = corner + np.stack([x, y, np.zeros_like(x)], axis=1)
        return holder, points, np.broadcast_to([0.0, 0.0, 1.0], points.shape)

    def _surface(
        self, surface: Surface, material: bpy.types.Material
    ) -> tuple[bpy.types.Object, Doubles, Doubles]:
        mesh, matrix, mosaic = surface.shape.mesh, surface.world_from_object, surface.mosaic
        if surface.placement not in self._objects:
            self._objects[surface.placement] = self._stand_in(surface)
        holder = self._objects[surface.placement]
        for index in surface.slots:
            while index >= len(holder.material_slots):
                holder.data.materials.append(None)
            holder.material_slots[index].link = "OBJECT"
            holder.material_slots[index].material = material

        corners = mesh.positions[mesh.triangles[surface.triangles]] @ matrix[:3, :3].T + matrix[:3, 3]
        normals = triangle_normals(corners) * (-1 if np.linalg.det(matrix[:3, :3]) < 0 else 1)
        normals[~normals.any(axis=1)] = (0, 0, 1)
        normals /= np.linalg.norm(normals, axis=1, keepdims=True)
        return (
            holder,
            np.einsum("nc,ncx->nx", mosaic.weights, corners[mosaic.triangles]),
            normals[mosaic.triangles],
        )

    def _stand_in(self, surface: Surface) -> bpy.types.Object:
        data = surface.shape.stand_in
        assert data is not None
        for index in range(len(data.materials)):
            data.materials[index] = None
        if UV_LAYER in data.uv_layers and not surface.shape.mesh.lightmap_is_hand_made:
            data.uv_layers.remove(data.uv_layers[UV_LAYER])
        holder = self.studio.scratch.object(data, self.studio.scene)
        # An object's own transform cannot shear, but the inverse of its parent's can.
        holder.parent = self._parent
        holder.matrix_parent_inverse = Matrix(surface.world_from_object.tolist())
        return holder
