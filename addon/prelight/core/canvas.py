"""The picture of a bake under way: a sketch of everything, then traced tiles, those in sight first.

It knows how stale each tile is, so that after an edit only those that the edit reaches are done again. The
order of the tiles follows the clock and the artist's view; their light does not.
"""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _native
from .changes import changed_lamps, lit_only_by
from .layout import Layout
from .lightmaps import STAGE, VIEWER, Lightmaps
from .results import Light, sun_of
from .schedule import Schedule
from .snapshot import Floats, Indices, Snapshot
from .solver import Solver
from .vertex_light import VertexLight
from .vertex_sketch import sketch_rows
from .vertices import VertexPlaces
from .wishes import is_sun_apart, wish_arrays

# Shares of a tile's light that edits may have changed, in all, before it is traced again; and before it is
# sketched, which is rougher than what it shows.
TRACED_FROM, SKETCHED_FROM = 0.02, 0.1


class Picture(NamedTuple):
    snapshot: Snapshot
    layout: Layout
    light: Light


class Viewer(NamedTuple):
    clip_from_world: NDArray[np.float64]  # (4, 4)
    eye: NDArray[np.float64]  # (4,); with w = 0, the direction towards a parallel view


class _Page:
    def __init__(self, size: tuple[int, int]) -> None:
        self.pixels = np.zeros((*size[::-1], 4), np.float32)
        self.maps = {"light": self.pixels}
        # For each tile, the share of its light that has changed since it was traced, and since it was drawn.
        self.untraced = self.undrawn = np.zeros(0, np.float32)

    def touch(self) -> None:
        """A view tells by identity what it must load again."""
        self.maps = {"light": self.pixels.view()}


class _Vertices:
    def __init__(self, places: VertexPlaces) -> None:
        self._places, count = places, int(places.layout.row_counts.sum())
        self.take(VertexLight(places.layout, np.zeros((count, 3, 3), np.float32), np.ones(count, np.float32)))

    def take(self, light: VertexLight) -> None:
        self.light, self._undrawn = light, np.zeros(len(light.values), np.float32)

    def add_reach(self, solver: Solver) -> None:
        wish = wish_arrays(solver.snapshot, replace(solver.settings, minimum_ambient=0))
        theirs = sketch_rows(solver, self._places, np.ones(len(self._undrawn), bool), wish)
        self._undrawn += _share(theirs.sum(axis=1), self.light.values.sum(axis=(1, 2)) / 3)

    def sketch(self, solver: Solver, is_all_new: bool) -> None:
        is_stale = (self._undrawn > SKETCHED_FROM) | is_all_new
        flat = sketch_rows(solver, self._places, is_stale, wish_arrays(solver.snapshot, solver.settings))
        self.light = replace(
            self.light, values=np.where(is_stale[:, None, None], flat[:, None], self.light.values)
        )
        self._undrawn[is_stale] = 0


class Canvas:
    """A worker draws on it. Any thread may read `picture` and set `viewer`."""

    _lightmaps: Lightmaps
    _solver: Solver

    def __init__(self) -> None:
        self.picture: Picture | None = None  # a new object whenever there is more to show
        self.taken: Picture | None = None  # for whoever shows it: the last one
        self.viewer: Viewer | None = None
        # Whether to leave every page as a bake from the start would, or only trace what edits have reached.
        self.is_exact = False

    def forget(self) -> None:
        """Lets go of the solver. The last picture stays."""
        for name in ("_lightmaps", "_solver"):
            vars(self).pop(name, None)

    def begin(self, lightmaps: Lightmaps, vertices: VertexPlaces | None) -> None:
        """Sketches everything."""
        lightmaps.keep_texels()
        self._lightmaps, self._solver = lightmaps, lightmaps.solver
        self._pages = [_Page(size) for size in lightmaps.layout.page_sizes]
        self._vertices = vertices and _Vertices(vertices)
        self._light = Light(())
        with self._solver.progress.stage("Sketching", 0.12):
            self._sketch(is_all_new=True)

    def follow(self, snapshot: Snapshot) -> None:
        """Gives the solver the light of `snapshot`, and sketches what that changes."""
        solver = self._solver
        lamps = changed_lamps(solver.snapshot, snapshot)
        if lamps == ():
            solver.take_light(snapshot)
            return
        if lamps and self._lightmaps.keeps_texels:
            # Their light before and after, together, is a bound on the change.
            both = replace(snapshot, lamps=lamps, sun=None)
            solver.take_light(lit_only_by(both, {lamp.name for lamp in lamps}))
            self._add_reach()
        solver.take_light(snapshot)
        with solver.progress.stage("Sketching", 0.12):
            self._sketch(is_all_new=not (lamps and self._lightmaps.keeps_texels))

    def _add_reach(self) -> None:
        self._solver.call(_native.light_sketch, {}, self._solver.settings.bounces)
        for number, page in enumerate(self._pages):
            theirs, shown = self._lightmaps.brightness(number, page.pixels)
            share = _share(theirs, shown)
            # No tile is as a bake would leave it any more: every ray may have gone another way.
            page.untraced, page.undrawn = page.untraced + share + 1e-9, page.undrawn + share
        if self._vertices:
            self._vertices.add_reach(self._solver)

    def _sketch(self, is_all_new: bool) -> None:
        lightmaps = self._lightmaps
        self._solver.call(_native.light_sketch, {}, self._solver.settings.bounces)
        if self._vertices:
            self._vertices.sketch(self._solver, is_all_new)
        for number, page in enumerate(self._pages):
            if is_all_new:
                page.untraced, page.undrawn = np.full((2, lightmaps.find(number)), np.inf, np.float32)
            tiles = _where(page.undrawn > SKETCHED_FROM)
            if len(tiles):
                lightmaps.sketch(number, tiles, page.pixels)
                page.undrawn[tiles] = 0
                page.touch()
            lightmaps.release(number)
            self._publish()
        if not self._pages:
            self._publish()

    def _publish(self) -> None:
        snapshot, pages = self._solver.snapshot, tuple(page.maps for page in self._pages)
        vertices = self._vertices and self._vertices.light
        light = replace(self._light, pages=pages, vertices=vertices, sun=sun_of(snapshot), is_sun_apart=False)
        self.picture = Picture(snapshot, self._lightmaps.layout, light)

    def show(self, vertices: VertexLight | None = None, **outputs: Any) -> None:
        """Takes finished fields of `Light` other than its pages."""
        if vertices and self._vertices and not is_sun_apart(self._solver.snapshot, self._solver.settings):
            self._vertices.take(vertices)
        self._light = replace(self._light, **outputs)
        self._publish()

    def finish(self, light: Light) -> None:
        """Shows the finished light, which also stays wherever the next edit does not reach."""
        if not light.is_sun_apart:
            for page, maps in zip(self._pages, light.pages, strict=True):
                page.pixels[...] = maps["light"]
                page.touch()
        self.picture = Picture(self._solver.snapshot, self._lightmaps.layout, light)

    def trace(self, number: int) -> None:
        """Brings a page's tiles up to date."""
        least = 0 if self.is_exact else TRACED_FROM
        lightmaps, page, progress = self._lightmaps, self._pages[number], self._solver.progress
        if not lightmaps.keeps_texels:
            page.untraced[:] = np.inf
        viewer, schedule = self.viewer, Schedule()
        sights = self._sights(number, viewer)
        while len(waiting := _where(page.untraced > least)):
            if viewer is not self.viewer:
                viewer = self.viewer
                sights = self._sights(number, viewer)
            tiles, until = schedule.next_batch(sights, waiting)
            with progress.stage(STAGE, until):
                start = time.perf_counter()
                lightmaps.trace(number, tiles)
                schedule.note(sights[tiles], time.perf_counter() - start)
                page.untraced[tiles] = page.undrawn[tiles] = 0
                lightmaps.show(number, tiles, page.pixels)
            page.touch()
            self._publish()

    def _sights(self, number: int, viewer: Viewer | None) -> NDArray[np.void]:
        record = np.zeros(1, VIEWER)
        if viewer:
            world_from_solver = np.identity(4)
            world_from_solver[:3, 3] = self._solver.snapshot.origin
            record[0] = (
                viewer.clip_from_world @ world_from_solver,
                np.linalg.inv(world_from_solver) @ viewer.eye,
            )
        return self._lightmaps.sights(number, record)


def _share(part: Floats, whole: Floats) -> Floats:
    return np.asarray(part / np.maximum(whole, 1e-6 * part + 1e-30))


def _where(flags: NDArray[np.bool_]) -> Indices:
    return np.flatnonzero(flags).astype(np.uint32)
