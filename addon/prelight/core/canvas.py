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
from .hemispheres import hemispheres_of
from .layout import Layout
from .lightmaps import STAGE, VIEWER, Lightmaps
from .results import Light, sun_of
from .schedule import Schedule
from .snapshot import Indices, Snapshot
from .solver import Solver
from .staleness import Staleness
from .vertex_canvas import VertexCanvas
from .vertex_light import VertexLight
from .vertices import VertexPlaces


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
        self.staleness = Staleness(0)

    def touch(self) -> None:
        """A view tells by identity what it must load again."""
        self.maps = {"light": self.pixels.view()}


class Canvas:
    """A worker draws on it. Any thread may read `picture` and set `viewer`."""

    _lightmaps: Lightmaps
    _solver: Solver

    def __init__(self) -> None:
        self.picture: Picture | None = None  # a new object whenever there is more to show
        self.milestone: Picture | None = None  # the last picture that is more than a few more tiles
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
        self._vertices = VertexCanvas(vertices) if vertices else None
        self._light = Light((), hemispheres=hemispheres_of(self._solver.snapshot.volumes))
        with self._solver.progress.stage("Sketching", 0.12):
            self._sketch(is_all_new=True)

    def follow(self, snapshot: Snapshot) -> None:
        """Gives the solver the light of `snapshot`, and sketches what that changes."""
        solver = self._solver
        if snapshot.volumes is not solver.snapshot.volumes:
            self._light = replace(self._light, hemispheres=hemispheres_of(snapshot.volumes))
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
            page.staleness.add(*self._lightmaps.brightness(number, page.pixels))
        if self._vertices:
            self._vertices.add_reach(self._solver)

    def _sketch(self, is_all_new: bool) -> None:
        lightmaps = self._lightmaps
        self._solver.call(_native.light_sketch, {}, self._solver.settings.bounces)
        if self._vertices:
            if is_all_new:
                self._vertices.outdate()
            self._vertices.sketch(self._solver)
        for number, page in enumerate(self._pages):
            if is_all_new:
                page.staleness = Staleness(lightmaps.find(number))
            if len(tiles := _where(page.staleness.to_sketch())):
                lightmaps.sketch(number, tiles, page.pixels)
                page.touch()
            lightmaps.release(number)
            self._publish()
        self._publish()
        self.milestone = self.picture

    def _publish(self) -> None:
        snapshot, pages = self._solver.snapshot, tuple(page.maps for page in self._pages)
        vertices = self._vertices.shown if self._vertices else None
        light = replace(self._light, pages=pages, vertices=vertices, sun=sun_of(snapshot), is_sun_apart=False)
        self.picture = Picture(snapshot, self._lightmaps.layout, light)

    def show(self, **outputs: Any) -> None:
        """Takes finished fields of `Light`, other than its pages and vertices."""
        self._light = replace(self._light, **outputs)
        self._publish()

    def trace_vertices(self) -> VertexLight | None:
        if self._vertices is None:
            return None
        light = self._vertices.trace(self._solver, self.is_exact)
        self._publish()
        return light

    def finish(self, light: Light) -> None:
        """Shows the finished light, which also stays wherever the next edit does not reach."""
        if not light.is_sun_apart:
            for page, maps in zip(self._pages, light.pages, strict=True):
                page.pixels[...] = maps["light"]
                page.touch()
        light = replace(light, hemispheres=self._light.hemispheres)
        self.milestone = self.picture = Picture(self._solver.snapshot, self._lightmaps.layout, light)

    def trace(self, number: int) -> None:
        """Brings a page's tiles up to date."""
        lightmaps, page, progress = self._lightmaps, self._pages[number], self._solver.progress
        if not lightmaps.keeps_texels:
            page.staleness = Staleness(lightmaps.find(number))
        viewer, schedule = self.viewer, Schedule()
        sights = self._sights(number, viewer)
        while len(waiting := _where(page.staleness.to_trace(self.is_exact))):
            if viewer is not self.viewer:
                viewer = self.viewer
                sights = self._sights(number, viewer)
            tiles, until = schedule.next_batch(sights, waiting)
            with progress.stage(STAGE, until):
                start = time.perf_counter()
                lightmaps.trace(number, tiles)
                schedule.note(sights[tiles], time.perf_counter() - start)
                page.staleness.note_traced(tiles)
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


def _where(flags: NDArray[np.bool_]) -> Indices:
    return np.flatnonzero(flags).astype(np.uint32)
