"""Draws probes as lit balls, and the cells of a light field. Each kind is one instanced draw."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader
from numpy.typing import NDArray

from ..core.boxes import texels
from ..core.hemispheres import Hemispheres
from ..core.light_field import BLENDED, CORNERS, FILLED, MOVED, LightField, pack
from ..core.reflections import Reflections
from ..core.results import Light
from ..core.snapshot import Floats
from .frame import Frame
from .programs import source
from .renderer import Eye
from .textures import table

BALL_TEXELS = 9  # centre and radius; the ring's colour and the kind; seven of light
KINDS = ("HARMONICS", "CUBE", "MIRROR")
RINGS = {MOVED: (1, 0.45, 0), FILLED: (1, 0, 0.05)}
# Radii: of a probe, as a share of the usual cell; of the ball in a volume, of the least half of its box.
PROBE_RADIUS, VOLUME_RADIUS = 0.1, 0.15
FARTHEST = 1e30


@dataclass(frozen=True)
class Overlay:
    balls: str = "OFF"  # or "FIELD" or "CUBES"
    cells: bool = False
    marks_buried: bool = True
    volumes: bool = False  # a ball in each hemisphere light and reflection probe
    scale: float = 1.0
    slice_axis: str = "OFF"  # or "X", "Y" or "Z"
    slice_place: float = 1.0
    slice_width: float = 1.0
    range: float = 0.0  # from the eye; 0 is endless


class ProbePainter:
    """Keeps on the GPU whatever is the very object that it was, so a redraw only sets uniforms."""

    def __init__(self) -> None:
        self._tables: dict[str, tuple[tuple[object, ...], gpu.types.GPUTexture, int]] = {}

    def draw(self, frame: Frame, eye: Eye, light: Light, overlay: Overlay, exposure: float = 0) -> None:
        field, program = light.probes, _program()
        with frame.buffer.bind():
            gpu.state.depth_mask_set(True)
            frame.buffer.clear(color=(0, 0, 0, 0), depth=1)
            gpu.state.depth_test_set("LESS_EQUAL")
            program.bind()
            mirrored = self._table("reflections", _reflection_table, light.reflections)[0]
            program.uniform_sampler("reflections", mirrored)
            _set_uniforms(program, eye, overlay, exposure)
            if field and overlay.cells:
                self._draw("cells", _cells, field)
            if field and overlay.balls == "FIELD":
                self._draw("balls", _field_balls, field, overlay.marks_buried)
            if field and overlay.balls == "CUBES":
                self._draw("balls", _cube_balls, field)
            _set_uniforms(program, eye, Overlay(scale=overlay.scale), exposure)
            if light.hemispheres and overlay.volumes:
                self._draw("hemispheres", _hemisphere_balls, light.hemispheres)
            if light.reflections and overlay.volumes:
                self._draw("mirrors", _mirror_balls, light.reflections)
            gpu.state.depth_test_set("NONE")
            gpu.state.depth_mask_set(False)

    def release(self) -> None:
        self._tables.clear()
        _batch.cache_clear()
        _program.cache_clear()

    def _table(self, name: str, make: Callable[..., NDArray[Any]], *inputs: object) -> tuple[Any, int]:
        if name not in self._tables or self._tables[name][0] != (make, *inputs):
            rows = make(*inputs)
            self._tables[name] = (make, *inputs), table(rows), len(rows)
        return self._tables[name][1:]

    def _draw(self, name: str, make: Callable[..., NDArray[Any]], *inputs: object) -> None:
        (entries, count), program = self._table(name, make, *inputs), _program()
        program.uniform_sampler("entries", entries)
        program.uniform_bool("is_cell", name == "cells")
        _batch(name == "cells").draw_instanced(program, instance_count=count)


def _set_uniforms(program: gpu.types.GPUShader, eye: Eye, overlay: Overlay, exposure: float) -> None:
    axis = [float(overlay.slice_axis == name) for name in "XYZ"]
    half_width = overlay.slice_width / 2 if any(axis) else FARTHEST
    program.uniform_float("clip_from_world", eye.clip_from_view @ eye.view_from_world)
    program.uniform_float("eye", (*eye.view_from_world.inverted_safe().translation, eye.place[3]))
    program.uniform_float("slice", (*axis, overlay.slice_place))
    program.uniform_float("limits", (half_width, overlay.range or FARTHEST, overlay.scale, 2**-exposure))


def _balls(centres: NDArray[Any], radii: Any, kind: str, light: NDArray[Any]) -> Floats:
    rows = np.zeros((len(centres), BALL_TEXELS, 4), np.float32)
    rows[:, 0, :3], rows[:, 0, 3], rows[:, 1, 3] = centres, radii, KINDS.index(kind)
    rows[:, 2 : 2 + light.shape[1]] = light
    return rows


def _cells(field: LightField) -> NDArray[Any]:
    return np.asarray(field.layout.cells + np.append(field.layout.low, 0))


def _field_balls(field: LightField, marks_buried: bool) -> Floats:
    layout = field.layout
    radius = PROBE_RADIUS * np.median(layout.cells[:, 3])
    rows = _balls(layout.low + layout.positions, radius, "HARMONICS", field.packed)
    for state, colour in RINGS.items():
        rows[layout.states == state, 1, :3] = np.multiply(colour, marks_buried)
    return rows[layout.states != BLENDED]


def _cube_balls(field: LightField) -> Floats:
    cubes = field.ambient_cubes()
    centres = cubes.low + cubes.spacing * np.indices(cubes.faces.shape[:3]).reshape(3, -1).T
    return _balls(centres, PROBE_RADIUS * cubes.spacing, "CUBE", texels(cubes.faces.reshape(-1, 6, 3)))


def _hemisphere_balls(lights: Hemispheres) -> Floats:
    harmonics = np.zeros((len(lights.boxes), 9, 3), np.float32)
    harmonics[:, 0] = (lights.skies + lights.grounds) * math.sqrt(math.pi)
    swing = (lights.skies - lights.grounds) * math.sqrt(math.pi / 3)
    harmonics[:, [3, 1, 2]] = lights.axes[:, :, None] * swing[:, None]
    radii = VOLUME_RADIUS * lights.boxes[:, 1:, 3].min(axis=1)
    return _balls(
        lights.boxes[:, 0, :3], radii, "HARMONICS", pack(harmonics, np.zeros(len(radii), np.float32))
    )


def _mirror_balls(reflections: Reflections) -> Floats:
    radii, numbers = (
        VOLUME_RADIUS * reflections.boxes[:, 1:, 3].min(axis=1),
        np.arange(len(reflections.boxes)),
    )
    return _balls(reflections.positions, radii, "MIRROR", texels(numbers[:, None, None]))


def _reflection_table(reflections: Reflections | None) -> Floats:
    return reflections.table() if reflections else texels([[0]])


@cache
def _program() -> gpu.types.GPUShader:
    info = gpu.types.GPUShaderCreateInfo()
    info.define("BALL_TEXELS", str(BALL_TEXELS))
    for number, kind in enumerate(KINDS):
        info.define(f"KIND_{kind}", str(number))
    info.vertex_in(0, "VEC3", "corner")
    between = gpu.types.GPUStageInterfaceInfo("prelight_ball")
    between.smooth("VEC3", "across")
    for kind, name in (("VEC3", "towards_eye"), ("VEC4", "ball"), ("INT", "first")):
        between.flat(kind, name)
    info.vertex_out(between)
    info.push_constant("MAT4", "clip_from_world")
    # The eye has w = 0 if it is orthographic. The limits are half the slice's width, the range, the balls'
    # scale, and what undoes the exposure.
    for name in ("eye", "slice", "limits"):
        info.push_constant("VEC4", name)
    info.push_constant("BOOL", "is_cell")
    info.sampler(0, "FLOAT_2D", "entries")
    info.sampler(1, "FLOAT_2D", "reflections")
    info.fragment_out(0, "VEC4", "result")
    info.depth_write("ANY")
    info.vertex_source(source("probes.glsl", "viewport_probes.vert"))
    info.fragment_source(source("probes.glsl", "viewport_probes.frag"))
    return gpu.shader.create_from_info(info)


@cache
def _batch(is_cell: bool) -> gpu.types.GPUBatch:
    edges = [CORNERS[k | end] for k in range(8) for bit in (1, 2, 4) if not k & bit for end in (0, bit)]
    square = [(-1, -1, 0), (1, -1, 0), (-1, 1, 0), (1, 1, 0)]
    corners = np.array(edges if is_cell else square, np.float32)
    return batch_for_shader(_program(), "LINES" if is_cell else "TRI_STRIP", {"corner": corners})
