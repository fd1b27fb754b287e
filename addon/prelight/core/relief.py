"""MI: from an image or a mesh to maps that hold its own shadows and bounces."""

import hashlib
import math
from collections.abc import Callable
from dataclasses import astuple, dataclass
from typing import Literal, NamedTuple

import numpy as np

from . import _native, slopes, terrain
from .details import Relief
from .errors import PrelightError, Problem
from .progress import Progress
from .snapshot import Floats, Indices
from .terrain import Terrain

KINDS = ("height", "normal", "mesh")
CONVENTIONS = ("auto", "opengl", "directx")
DEEPEST = 4.0
_TRACER = 1  # goes up when the same input gives other maps, so that none is taken from a cache


@dataclass(frozen=True)
class Recipe:
    """All but the pixels that decides the maps."""

    kind: Literal["height", "normal", "mesh"]
    # From black to white, in tile widths. A normal map and a mesh have one of their own.
    depth: float | None = None
    albedo: float = 0.5
    convention: Literal["auto", "opengl", "directx"] = "auto"
    size: int = 1024  # of a mesh's maps, along the longer side
    # What a material's nodes add:
    strength: float = 1.0
    is_inverted: bool = False
    expects_directx: bool | None = None
    # The tile's lower and left edge in the tangent plane, as the columns of a matrix. None: square pixels.
    tile: tuple[float, ...] | None = None

    def key(self, content: str) -> str:
        return hashlib.sha256(repr((_TRACER, content, astuple(self))).encode()).hexdigest()

    def check(self) -> None:
        """For one that comes from a person."""
        for name, value, choices in (
            ("kind", self.kind, KINDS),
            ("convention", self.convention, CONVENTIONS),
        ):
            if value not in choices:
                raise PrelightError(f"The {name} must be one of {', '.join(choices)}, not {value!r}.")
        if self.kind == "height" and self.depth is None:
            raise PrelightError("A height map needs a depth: from black to white, in tile widths. Try 0.05.")
        ranges = {"depth": (0, DEEPEST), "albedo": (0, 1), "size": (1, terrain.LARGEST_SIDE)}
        for name, (low, high) in ranges.items():
            given = getattr(self, name)
            is_number = isinstance(given, int | float | np.number) and not math.isnan(given)
            if not (low <= given <= high if is_number else name == "depth" and given is None):
                raise PrelightError(f"The {name} must be a number from {low} to {high:g}, not {given!r}.")


class Triangles(NamedTuple):
    positions: Floats
    vertices: Indices


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    content: str  # a digest
    load: Callable[[], Floats | Triangles]  # on any thread; pixels are (height, width, 1 or 3), bottom-up


def trace_source(
    source: Source, recipe: Recipe, progress: Progress, threads: int, span: tuple[float, float] = (0, 1)
) -> tuple[Relief, tuple[Problem, ...]]:
    """Carries `progress` over `span`."""
    with progress.stage("Reading", span[0] + 0.2 * (span[1] - span[0])):
        loaded = source.load()
        progress.check()
        problems: tuple[Problem, ...] = ()
        if isinstance(loaded, Triangles):
            ground = _of_levels(
                source.name,
                terrain.mesh_heights(source.name, *loaded, recipe.size, progress, threads),
                recipe,
            )
        elif recipe.kind == "height":
            ground = _of_levels(source.name, terrain.grey_levels(source.name, loaded), recipe)
        else:
            ground, problems = _of_colours(source.name, terrain.normal_colours(source.name, loaded), recipe)
        del loaded
    with progress.stage("Tracing", span[1]):
        return trace(ground, recipe.albedo, progress, threads), problems + ground.problems


def _of_levels(name: str, levels: Floats, recipe: Recipe) -> Terrain:
    height, width = levels.shape
    tile = np.diag([1, height / width]) if recipe.tile is None else np.reshape(recipe.tile, (2, 2))
    steps = tile / np.linalg.norm(tile[:, 0]) * (1, width / height)
    depth = 1.0 if recipe.depth is None else recipe.depth
    if recipe.kind == "mesh" and recipe.depth is not None:
        depth /= float(np.ptp(levels)) or 1
    levels = terrain.without_terraces(levels, depth * width) if recipe.kind == "height" else levels
    heights = levels * np.float32(depth * width * (-1 if recipe.is_inverted else 1))
    if recipe.strength < 1:  # The Bump node blends normals, which is not the same as a lower relief.
        return terrain.from_normals(name, slopes.normals_of(heights, steps, recipe.strength), steps)
    return terrain.from_heights(name, heights, steps)


def _of_colours(name: str, colours: Floats, recipe: Recipe) -> tuple[Terrain, tuple[Problem, ...]]:
    told = slopes.is_directx(colours) if recipe.convention == "auto" else recipe.convention == "directx"
    is_directx = bool(recipe.expects_directx if told is None else told)
    normals = slopes.decode_normals(colours, is_directx, recipe.strength)
    ground = terrain.from_normals(name, normals, np.identity(2), recipe.depth)
    if recipe.expects_directx in (None, is_directx):
        return ground, ()
    found, expected = ("DirectX", "OpenGL") if is_directx else ("OpenGL", "DirectX")
    cause = f"The normal map is {found}, and was traced so, but its material reads it as {expected}."
    return ground, (Problem(name, cause, "Turn its green channel over in the material."),)


def trace(ground: Terrain, albedo: float, progress: Progress, threads: int) -> Relief:
    heights, rises = (np.ascontiguousarray(part, np.float32) for part in (ground.heights, ground.slopes))
    weights, normals = (np.empty((*heights.shape, 4), np.float32) for _ in range(2))
    arrays = {"heights": heights, "slopes": rises, "weights": weights, "normals": normals}
    progress.call(_native.trace_relief, arrays, threads, heights.shape[1], *ground.steps.T.tolist(), albedo)
    height, width = ground.size
    return Relief(weights[:height, :width], normals[:height, :width])
