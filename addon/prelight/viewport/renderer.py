"""Draws a bake's surfaces into a frame. Only `load`, `deform` and the drawing need a GPU context."""

import math
import time
from collections.abc import Collection, Container, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import gpu
import numpy as np
from mathutils import Matrix
from numpy.typing import NDArray

from ..core.results import Page
from ..core.snapshot import Floats, Mesh
from ..core.vertex_light import VertexLight
from ..export.showing import LitBy, Showing
from . import geometry
from .frame import Frame
from .geometry import Paint
from .loads import Loads
from .materials import want_surfaces
from .programs import LAYERS, LIGHT_TEXTURES, LIT_LAYERS, NOTHING, GameCode, surface_program
from .style import DETAILS, MODES, Style
from .textures import as_halves, table, texture

_BLENDING = {"TINT": "MULTIPLY", "ADDED": "ADDITIVE_PREMULT"}
# ViewSetup in shaders/viewport_types.glsl
_SETUP = np.dtype([("clip_from_world", "f4", (4, 4)), ("vectors", "f4", (3, 4)), ("style", "i4", 4)])


@dataclass(frozen=True)
class Eye:
    view_from_world: Matrix
    clip_from_view: Matrix

    @property
    def place(self) -> tuple[float, ...]:
        """With w = 0, the direction towards an orthographic eye."""
        is_perspective = self.clip_from_view[3][3] == 0
        return tuple(self.view_from_world.inverted_safe().col[3 if is_perspective else 2])


@dataclass(frozen=True)
class Scenery:
    meshes: tuple[Mesh, ...]
    entries: Floats  # of the copies
    copies: gpu.types.GPUTexture  # the same, as a table
    draws: list[tuple[geometry.Draw, gpu.types.GPUBatch]]


class Renderer:
    """Serves one set of meshes, copies and layout, with any materials and light."""

    def __init__(self, showing: Showing, actors: Mapping[str, int], style: Style) -> None:
        self.showing, self.style, self._actors = showing, style, actors
        # What no picture can do without, and what only sharpens it.
        self._first, self._later = Loads(), Loads()
        self._paints: set[Paint] = set()
        self.sceneries: dict[int | None, Scenery] = {}  # the whole scene's, and each deformed actor's
        self._first.want(("setup",), (), lambda _: gpu.types.GPUUniformBuf(bytes(_SETUP.itemsize)))
        self._first.want(("plan",), (), self._take_plan, partial(geometry.plan, showing, actors))
        self.show(showing, style)

    def can_show(self, showing: Showing) -> bool:
        old, new = (_drawn_from(one) for one in (self.showing, showing))
        is_alike = (
            self.showing.details.keys() == showing.details.keys()
            and self.showing.outdated == showing.outdated
        )
        return is_alike and all(a is b for a, b in zip(old, new, strict=True))

    def show(self, showing: Showing, style: Style, changed_pages: Collection[int] = ()) -> None:
        """Asks for whatever is not the very object that it was."""
        self.showing, self.style = showing, style
        self._maps = style.maps(showing)
        names, light = ("light", *self._maps), showing.light
        self._first.drop(lambda key: key[0] == "map" and key[2] not in names)
        for number, page in enumerate(light.pages):
            for name in names:
                # Any other kind of page makes a new array at each look-up.
                held = page[name] if isinstance(page, dict) else page
                inputs = (held, object()) if number in changed_pages else (held,)
                self._first.want(("map", number, name), inputs, texture, partial(_map, page, name))
        if lit := light.vertices:
            self._first.want(("vertices",), (lit.values, lit.sun_visibility), table, partial(_corners, lit))
        self._want_for_paints()

    @property
    def is_whole(self) -> bool:
        """Whether every surface can be drawn with its light, if not yet with its sharpest textures."""
        return self._first.is_whole

    @property
    def is_reading_light(self) -> bool:
        return bool(self._first)

    @property
    def is_loading(self) -> bool:
        return bool(self._first or self._later)

    @property
    def draw_count(self) -> int:
        """In each layer."""
        return sum(len(scenery.draws) for scenery in self.sceneries.values())

    def load(self, seconds: float = math.inf) -> None:
        started = time.perf_counter()
        self._first.work(seconds)
        if not self._first:
            self._later.work(seconds - (time.perf_counter() - started))

    def _take_plan(self, plan: geometry.Plan) -> None:
        scenery = self.sceneries[None] = Scenery(
            self.showing.snapshot.meshes, plan.copies, table(plan.copies), []
        )
        self._paints.update(draw.paint for draw in plan.draws)
        self._want_for_paints()

        def prepare(showing: Showing, draw: geometry.Draw) -> tuple[Floats, NDArray[np.int32]]:
            return geometry.welded(geometry.vertices(showing, draw))

        def upload(draw: geometry.Draw, arrays: tuple[Floats, NDArray[np.int32]]) -> None:
            scenery.draws.append((draw, _batch(*arrays)))

        for k, draw in enumerate(plan.draws):
            self._first.want(("draw", k), (), partial(upload, draw), partial(prepare, self.showing, draw))

    def _want_for_paints(self) -> None:
        light = self.showing.light
        materials = self.showing.snapshot.shown_materials
        kinds = {(paint.lit_by, any(materials[paint.material].transmit.factor)) for paint in self._paints}
        for lit_by, is_see_through in sorted(kinds):
            names = self._table_names(lit_by)
            for name in names:
                held = light.probes if name in ("field", "cubes") else getattr(light, name)
                self._first.want(("table", name), (held,), table, partial(_probe_table, name, held))
            upload = partial(_program, lit_by, names, is_see_through)
            self._first.want(("program", lit_by, is_see_through), names, upload)
        want_surfaces(self.showing, {paint.material for paint in self._paints}, self._first, self._later)

    def deform(self, actor: int, alone: Showing | None) -> None:
        """Gives an actor the shape that it is drawn with while it is deformed."""
        self.sceneries.pop(actor, None)
        if alone:
            plan = geometry.plan(alone, self._actors, geometry.DEFORMED)
            draws = [(draw, _batch(geometry.vertices(alone, draw))) for draw in plan.draws]
            self.sceneries[actor] = Scenery(alone.snapshot.meshes, plan.copies, table(plan.copies), draws)
            self._paints.update(draw.paint for draw in plan.draws)
            self._want_for_paints()

    def draw(self, frame: Frame, eye: Eye, actors: gpu.types.GPUTexture) -> None:
        """The frame's depth is then that of opaque surfaces. What is not loaded yet is left out."""
        self.look_from(eye)
        with frame.buffer.bind():
            self.clear(frame)
            for layer in LAYERS[: LAYERS.index("COVER")]:
                self.draw_layer(layer, actors)

    def look_from(self, eye: Eye) -> None:
        if block := self._first.get(("setup",)):
            block.update(self._setup(eye).tobytes())

    def clear(self, frame: Frame) -> None:
        gpu.state.depth_mask_set(True)
        frame.buffer.clear(color=(*self.showing.sky, 0), depth=1)

    def cover(self, frame: Frame, actors: gpu.types.GPUTexture, whole: Container[int] = ()) -> None:
        """Adds the depth and the marks of glass and of the holes in cut-outs, which Blender draws solid.

        The materials `whole` have left no depth yet.
        """
        with frame.buffer.bind():
            gpu.state.color_mask_set(False, False, False, True)
            self.draw_layer("COVER", actors)
            if whole:
                others = [k for k in range(len(self.showing.snapshot.materials)) if k not in whole]
                self.draw_layer("WHOLE", actors, set(others))
            gpu.state.color_mask_set(True, True, True, True)

    def _setup(self, eye: Eye) -> NDArray[Any]:
        light, style, setup = self.showing.light, self.style, np.zeros((), _SETUP)
        setup["clip_from_world"] = (eye.clip_from_view @ eye.view_from_world).transposed()
        setup["vectors"][0] = eye.place
        if sun := light.sun:
            setup["vectors"][1:] = (*sun.direction, light.is_sun_apart), (*sun.irradiance_over_pi, 0)
        mode, detail = [m[0] for m in MODES].index(style.mode), [d[0] for d in DETAILS].index(style.detail)
        is_loaded = all(
            self._first.get(("map", k, name)) for k in range(len(light.pages)) for name in self._maps
        )
        setup["style"] = mode, detail, style.highlight, bool(self._maps) and is_loaded
        return setup

    def draw_layer(self, layer: str, actors: gpu.types.GPUTexture, skipped: Container[int] = ()) -> None:
        """Into the current frame buffer, without the materials `skipped`."""
        gpu.state.blend_set(_BLENDING.get(layer, "NONE"))
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.depth_mask_set(layer not in _BLENDING)
        for scenery in self.sceneries.values():
            bound = program = None
            for draw, batch in scenery.draws:
                if draw.paint.material in skipped:
                    continue
                if draw.paint != bound:
                    bound = draw.paint
                    program = self.bind(bound, layer, copies=scenery.copies, actors=actors)
                if program:
                    batch.draw_instanced(program, instance_count=draw.instances)
        gpu.state.blend_set("NONE")
        gpu.state.depth_test_set("NONE")
        gpu.state.depth_mask_set(False)

    def program(self, paint: Paint, game: GameCode) -> gpu.types.GPUShader:
        """The paint's program with the Game view's code in it."""
        return surface_program(paint.lit_by, self._table_names(paint.lit_by), False, game)

    def _table_names(self, lit_by: LitBy) -> tuple[str, ...]:
        every = self.style.tables(self.showing)
        return tuple(name for name in every if lit_by == "PROBES" or name == "reflections")

    def bind(
        self, paint: Paint, layer: str, game: GameCode | None = None, **textures: gpu.types.GPUTexture
    ) -> Any:
        """The program, or None if the paint has no part in this layer or is not loaded yet."""
        surface = self._first.get(("surface", paint.material))
        if surface is None or (layer in _BLENDING and not surface.is_blended):
            return None
        if layer == "COVER" and not surface.is_see_through:
            return None
        lit, tables = self._first.get(("program", paint.lit_by, surface.is_see_through)) or (None, ())
        lights = dict(zip(LIGHT_TEXTURES.get(paint.lit_by, ()), self._light_textures(paint), strict=False))
        lights |= {name: self._first.get(("table", name)) for name in tables}
        if not (lit and all(lights.values())):
            return None
        is_lit = layer in LIT_LAYERS
        program = lit if is_lit else surface_program(NOTHING, (), surface.is_see_through)
        if game:
            program = surface_program(paint.lit_by, tables, False, game)
        program.bind()
        program.uniform_block("setup", self._first.get(("setup",)))
        surface.bind(program)
        for name, image in (textures | lights if is_lit else textures).items():
            program.uniform_sampler(name, image)
        if is_lit:
            program.uniform_float("glow", self.showing.gains.get(surface.group, (1, 1, 1)))
        if (surface.is_see_through or not is_lit) and not game:
            program.uniform_int("layer", LAYERS.index(layer))
        return program

    def _light_textures(self, paint: Paint) -> Iterator[gpu.types.GPUTexture | None]:
        if paint.lit_by == "VERTEX":
            yield self._first.get(("vertices",))
        flat = self._first.get(("map", paint.page, "light"))
        for name in ("light", *self._maps, "light", "light", "light"):
            yield self._first.get(("map", paint.page, name)) or flat


def _drawn_from(showing: Showing) -> tuple[object, ...]:
    vertices = showing.light.vertices
    snapshot = showing.snapshot
    return snapshot.meshes, snapshot.copies, showing.layout, vertices and vertices.layout


def _program(lit_by: LitBy, tables: tuple[str, ...], is_see_through: bool, _: None) -> tuple[Any, ...]:
    surface_program(NOTHING, (), is_see_through)
    return surface_program(lit_by, tables, is_see_through), tables


def _probe_table(name: str, probes: Any) -> Any:
    return (probes.ambient_cubes() if name == "cubes" else probes).table()


def _map(page: Page, name: str) -> Floats:
    return as_halves(page[name])


def _corners(light: VertexLight) -> Floats:
    entries = np.empty((len(light.values), 3, 4), np.float32)
    entries[..., :3], entries[..., 3] = light.values, light.sun_visibility[:, None]
    return entries


def _batch(vertices: Floats, indices: NDArray[np.int32] | None = None) -> gpu.types.GPUBatch:
    layout = gpu.types.GPUVertFormat()
    for name, width in geometry.ATTRIBUTES.items():
        layout.attr_add(id=name, comp_type="F32", len=width, fetch_mode="FLOAT")
    buffer, first = gpu.types.GPUVertBuf(layout, len(vertices)), 0
    for name, width in geometry.ATTRIBUTES.items():
        buffer.attr_fill(name, np.ascontiguousarray(vertices[:, first : first + width]))
        first += width
    if indices is None:
        return gpu.types.GPUBatch(type="TRIS", buf=buffer)
    return gpu.types.GPUBatch(
        type="TRIS", buf=buffer, elem=gpu.types.GPUIndexBuf(type="TRIS", seq=indices.reshape(-1, 3))
    )
