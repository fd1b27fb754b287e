"""Plans which materials a scene needs, and where on each mesh their textures are read.

A look is one Material of the snapshot. A Blender material gives several if it varies from copy to copy.
"""

from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np
from mathutils.kdtree import KDTree

from ..core.snapshot import Floats, Mesh
from .closures import NOTHING
from .meshes import Shape
from .mosaic import lay_mosaic, triangle_normals
from .nodes import Frame
from .objects import Stage
from .shading import Shading, place
from .swatches import Surface
from .traits import Value, read_trait

MAX_VARIANTS = 256  # of one material on one shape; further copies look like the nearest of those
MAX_CUT_OUT_VARIANTS = 8
SURFACE_SAMPLES = 1 << 18  # shared by all mosaics, by their area in the world
_MEAN_SAMPLES = 256


@dataclass(frozen=True, eq=False)
class Look:
    shading: Shading
    frame: Frame | None
    traits: dict[str, Value] = field(default_factory=dict)
    surface: Surface | None = None  # gives the texture if there is no frame, and else mean values
    siblings: int = 1


@dataclass
class Wardrobe:
    looks: list[Look]
    meshes: list[Mesh]
    outfits: list[tuple[int, tuple[int, ...]]]  # for each placement: its mesh, and the look in each slot


@dataclass(eq=False)
class _Wear:
    """One material in some slots of a shape, with every placement that has it so."""

    shape: Shape
    shading: Shading
    slots: tuple[int, ...]
    placements: list[int] = field(default_factory=list)
    reads_at: Frame | Surface | None = None


def plan(stage: Stage) -> Wardrobe:
    dressed: dict[tuple[Shape, tuple[Shading, ...]], list[int]] = defaultdict(list)
    for placement, prop in enumerate(stage.props):
        dressed[prop.shape, prop.shadings].append(placement)
    wears: dict[tuple[Shape, Shading, tuple[int, ...]], _Wear] = {}
    worn: dict[tuple[Shape, tuple[Shading, ...]], list[_Wear]] = defaultdict(list)
    for (shape, shadings), placements in dressed.items():
        for shading in dict.fromkeys(shadings):
            slots = tuple(slot for slot, other in enumerate(shadings) if other is shading)
            wear = wears.setdefault((shape, shading, slots), _Wear(shape, shading, slots))
            wear.placements += placements
            worn[shape, shadings].append(wear)

    looks = _Looks(stage, list(wears.values()))
    numbers = {wear: looks.of(wear) for wear in wears.values()}
    meshes = _Meshes()
    outfits: list[tuple[int, tuple[int, ...]]] = [(0, ())] * len(stage.props)
    for (shape, shadings), placements in dressed.items():
        mesh = meshes.number(shape, worn[shape, shadings])
        by_shading = {wear.shading: numbers[wear] for wear in worn[shape, shadings]}
        by_slot = [by_shading[shading] for shading in shadings]
        same = tuple(chosen for chosen in by_slot if isinstance(chosen, int))
        for k in placements:
            is_same = len(same) == len(by_slot)
            outfits[k] = mesh, same if is_same else tuple(c if isinstance(c, int) else c[k] for c in by_slot)
    return Wardrobe(looks.all, meshes.finish(), outfits)


class _Looks:
    def __init__(self, stage: Stage, wears: list[_Wear]) -> None:
        self.all: list[Look] = []
        self._stage = stage
        self._numbers: dict[tuple[object, ...], int] = {}
        self._areas = {}
        for wear in wears:
            if wear.shading.surface_inputs(wear.shape):
                mesh = wear.shape.mesh
                triangles = np.flatnonzero(np.isin(mesh.slots, wear.slots))
                axes = stage.matrices[wear.placements[0], :3, :3]
                normals = triangle_normals(mesh.positions[mesh.triangles[triangles]] @ axes.T)
                self._areas[wear] = triangles, np.linalg.norm(normals, axis=1)
        self._total_area = sum(
            areas.sum() * (min(len(wear.placements), MAX_VARIANTS) if wear.shading.traits else 1)
            for wear, (_, areas) in self._areas.items()
        )

    def of(self, wear: _Wear) -> int | dict[int, int]:
        """The number of the wear's look, or of each placement's."""
        shading = wear.shading
        wear.reads_at = frame = shading.frame_on(wear.shape)
        surface, limit = None, MAX_CUT_OUT_VARIANTS if shading.cutting else MAX_VARIANTS
        if wear in self._areas:
            if not len(self._areas[wear][0]):
                return self._number(Look(Shading(shading.name, None, (NOTHING,)), None), None)
            surface = self._surface(wear, frame)
            wear.reads_at = frame or surface
            limit = max(1, min(limit, SURFACE_SAMPLES // len(surface.triangles)))
        if not shading.traits:
            return self._number(Look(shading, frame, surface=surface), surface)

        stage = self._stage
        step = -(-len(wear.placements) // limit)
        chosen = wear.placements[::step]
        values = {k: {name: read_trait(stage, k, name) for name in shading.traits} for k in chosen}
        numbers = {}
        for k, traits in values.items():
            moved = surface and replace(surface, placement=k, world_from_object=stage.matrices[k])
            numbers[k] = self._number(Look(shading, frame, traits, moved, len(chosen)), surface)
        if step > 1:
            near = KDTree(len(chosen))
            for k in chosen:
                near.insert(stage.matrices[k, :3, 3], k)
            near.balance()
            numbers = {k: numbers[near.find(stage.matrices[k, :3, 3])[1]] for k in wear.placements} | numbers
        return numbers

    def _number(self, look: Look, surface: Surface | None) -> int:
        number = self._numbers.setdefault((look.shading, surface, *look.traits.values()), len(self.all))
        if number == len(self.all):
            self.all.append(look)
        return number

    def _surface(self, wear: _Wear, frame: Frame | None) -> Surface:
        triangles, areas = self._areas[wear]
        share = max(SURFACE_SAMPLES * areas.sum() / (self._total_area or 1), 64)
        # In coarse steps, so that an edit elsewhere in the scene leaves the cached result valid.
        samples = min(4 ** round(np.log2(share) / 2), SURFACE_SAMPLES // 4)
        if wear.shading.cutting:
            samples *= 4
        mosaic = lay_mosaic(areas, _MEAN_SAMPLES if frame else samples)
        first = wear.placements[0]
        return Surface(first, wear.shape, self._stage.matrices[first], wear.slots, triangles, mosaic)


class _Meshes:
    """A shape is one mesh, unless its copies wear materials that read one slot at different UVs."""

    def __init__(self) -> None:
        self._all: list[tuple[Shape, dict[int, Frame | Surface], dict[int, str]]] = []
        self._numbers: dict[Shape, list[int]] = defaultdict(list)

    def number(self, shape: Shape, wears: list[_Wear]) -> int:
        wanted = {slot: wear.reads_at for wear in wears if wear.reads_at for slot in wear.slots}
        layers = {slot: wear.shading.surface_layer for wear in wears for slot in wear.slots}
        layers = {slot: layer for slot, layer in layers.items() if _is_another_layer(shape, layer)}
        for number in self._numbers[shape]:
            _, settled, its_layers = self._all[number]
            if layers == its_layers and all(settled.get(slot, at) == at for slot, at in wanted.items()):
                settled.update(wanted)
                return number
        self._numbers[shape].append(len(self._all))
        self._all.append((shape, wanted, layers))
        return len(self._all) - 1

    def finish(self) -> list[Mesh]:
        meshes = []
        for number, (shape, settled, layers) in enumerate(self._all):
            mesh = replace(shape.mesh, named_uvs=_named_uvs(shape, layers)) if layers else shape.mesh
            if number != self._numbers[shape][0]:  # Only one of them can keep its layout in the datablock.
                mesh = replace(mesh, datablock=None)
            meshes.append(replace(mesh, material_uvs=_material_uvs(shape, settled)) if settled else mesh)
        return meshes


def _is_another_layer(shape: Shape, layer: str) -> bool:
    uvs = shape.uvs(layer) if layer else None
    return uvs is not None and not np.array_equal(uvs, place(shape, Frame(), slice(None)))


def _named_uvs(shape: Shape, layers: dict[int, str]) -> Floats:
    uvs = place(shape, Frame(), slice(None)).copy()
    for slot, layer in layers.items():
        triangles = np.flatnonzero(shape.mesh.slots == slot)
        uvs[triangles] = place(shape, Frame(layer), triangles)
    return uvs


def _material_uvs(shape: Shape, settled: dict[int, Frame | Surface]) -> Floats:
    places = list(dict.fromkeys(settled.values()))
    if len(places) == 1 and isinstance(places[0], Frame):
        return place(shape, places[0], slice(None))
    uvs = np.zeros((len(shape.mesh.faces), 3, 2), np.float32)
    for at in places:
        if isinstance(at, Surface):
            uvs[at.triangles] = at.mosaic.uvs
        else:
            slots = [slot for slot, other in settled.items() if other == at]
            triangles = np.flatnonzero(np.isin(shape.mesh.slots, slots))
            uvs[triangles] = place(shape, at, triangles)
    return uvs
