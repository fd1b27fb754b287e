"""A bake on the GPU. Made and used only while a GPU context is current."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from mathutils import Matrix

from ..core.layout import Layout
from ..core.snapshot import BLACK, Floats, Snapshot
from ..export.pieces import Piece, is_shown, pieces, shown_colours, triangles_by_slot
from ..output.images import LARGEST_HALF, rgba
from .programs import display_program, surface_program

# The blending and the depth writing of each `layer` of viewport_surface.frag.
LAYERS = (("NONE", True), ("MULTIPLY", False), ("ADDITIVE_PREMULT", False))


@dataclass(frozen=True)
class Look:
    clip_from_world: Matrix
    light_only: bool = False
    exposure: float = 0.0
    outline: tuple[float, float, float] = BLACK  # of the selection, linear
    # Sources that Blender draws in another shape than was baked, and how far in front of it, in clip depth,
    # the bake must lie to cover it.
    reshaped: frozenset[str] = frozenset()
    lead: float = 0.0


@dataclass(frozen=True)
class _Draw:
    source: str
    batch: gpu.types.GPUBatch
    world_from_object: Matrix
    placement: tuple[float, ...]


@dataclass(frozen=True)
class _Group:
    """Draws that share their textures."""

    textures: dict[str, gpu.types.GPUTexture]
    lets_light_through: bool
    draws: list[_Draw]


class _Frame:
    """Holds its textures, which a frame buffer does not keep alive."""

    def __init__(self, size: tuple[int, int]) -> None:
        self.size = size
        self.colour = gpu.types.GPUTexture(size, format="RGBA16F")
        self._depth = gpu.types.GPUTexture(size, format="DEPTH_COMPONENT32F")
        self.buffer = gpu.types.GPUFrameBuffer(depth_slot=self._depth, color_slots=self.colour)


class Renderer:
    def __init__(self, snapshot: Snapshot, layout: Layout, pages: Sequence[Floats], table: Floats) -> None:
        self._surface, self._display = surface_program(), display_program()
        self._table = _texture(table)
        self._sky = snapshot.sky.mean(axis=(0, 1)).tolist()
        self._frame = _Frame((1, 1))
        page_textures = [_texture(page) for page in pages]
        materials = [
            {name: _texture(colours) for name, colours in shown_colours(material).items()}
            for material in snapshot.shown_materials
        ]
        batches: dict[tuple[int, int | None], dict[int, gpu.types.GPUBatch]] = {}
        self._groups: dict[tuple[int, int], _Group] = {}
        for piece in filter(is_shown, pieces(snapshot, layout)):
            copy, placement = piece.copy, piece.placement
            if placement is None:
                continue
            if (copy.mesh, piece.part) not in batches:
                batches[copy.mesh, piece.part] = self._batches(snapshot, layout, piece)
            world_from_object = Matrix(copy.world_from_object.tolist())
            for slot, batch in batches[copy.mesh, piece.part].items():
                material = copy.materials[slot]
                textures = {**materials[material], "page": page_textures[placement.page]}
                group = _Group(textures, snapshot.materials[material].transmit.factor != BLACK, [])
                draw = _Draw(copy.source, batch, world_from_object, (*placement.scale, *placement.offset))
                self._groups.setdefault((material, placement.page), group).draws.append(draw)

    def _batches(self, snapshot: Snapshot, layout: Layout, piece: Piece) -> dict[int, gpu.types.GPUBatch]:
        mesh, laid = snapshot.meshes[piece.copy.mesh], layout.meshes[piece.copy.mesh]
        assert laid is not None
        material_uvs = laid.uvs if mesh.material_uvs is None else mesh.material_uvs
        batches = {}
        for slot, chosen in triangles_by_slot(snapshot, layout, piece).items():
            content = {
                "position": mesh.positions[mesh.triangles[chosen]].reshape(-1, 3),
                "lightmap_uv": laid.uvs[chosen].reshape(-1, 2),
                "material_uv": material_uvs[chosen].reshape(-1, 2),
            }
            batches[slot] = batch_for_shader(self._surface, "TRIS", content)
        return batches

    def draw(self, look: Look, is_selected: Mapping[str, bool]) -> None:
        """Draws into the current frame buffer the copies whose source objects `is_selected` lists."""
        size = gpu.state.viewport_get()[2:]
        if self._frame.size != size:
            self._frame = _Frame(size)
        shown = [
            (
                group,
                [
                    (d, look.clip_from_world @ d.world_from_object)
                    for d in group.draws
                    if d.source in is_selected
                ],
            )
            for group in self._groups.values()
        ]
        gpu.state.depth_test_set("LESS_EQUAL")
        with self._frame.buffer.bind():
            gpu.state.depth_mask_set(True)
            self._frame.buffer.clear(color=(*self._sky, 0), depth=1)
            self._draw_surfaces(shown, look, is_selected)
        gpu.state.blend_set("NONE")
        gpu.state.depth_mask_set(True)
        self._draw_display([draw for _, draws in shown for draw in draws], look)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")

    def _draw_surfaces(
        self,
        shown: list[tuple[_Group, list[tuple[_Draw, Matrix]]]],
        look: Look,
        is_selected: Mapping[str, bool],
    ) -> None:
        program = self._surface
        program.bind()
        program.uniform_bool("light_only", look.light_only)
        for layer, (blend, writes_depth) in enumerate(LAYERS):
            gpu.state.blend_set(blend)
            gpu.state.depth_mask_set(writes_depth)
            program.uniform_int("layer", layer)
            for group, draws in shown:
                if layer and not group.lets_light_through:
                    continue
                for name, texture in group.textures.items():
                    program.uniform_sampler(name, texture)
                for draw, clip_from_object in draws:
                    program.uniform_float("clip_from_object", clip_from_object)
                    program.uniform_float("placement", draw.placement)
                    program.uniform_bool("is_selected", is_selected[draw.source])
                    draw.batch.draw(program)

    def _draw_display(self, draws: list[tuple[_Draw, Matrix]], look: Look) -> None:
        program = self._display
        program.bind()
        program.uniform_sampler("frame", self._frame.colour)
        program.uniform_sampler("view_transform", self._table)
        program.uniform_float("exposure", look.exposure)
        program.uniform_float("outline", look.outline)
        for draw, clip_from_object in draws:
            program.uniform_float("clip_from_object", clip_from_object)
            program.uniform_float("lead", look.lead * (draw.source in look.reshaped))
            draw.batch.draw(program)


def _texture(colours: Floats) -> gpu.types.GPUTexture:
    values = np.minimum(rgba(colours), LARGEST_HALF).ravel()
    data = gpu.types.Buffer("FLOAT", len(values), values)
    return gpu.types.GPUTexture(colours.shape[-2::-1], format="RGBA16F", data=data)
