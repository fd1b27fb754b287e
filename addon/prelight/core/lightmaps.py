"""The pages of a solver's layout, step by step. native/bake/lightmap.h and preview.h describe the steps."""

import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _native, records, wishes
from .joining import STITCH, Crossings, Painted, Route
from .layout import Layout
from .results import Effort, Light, Page, sun_of
from .snapshot import Floats, Indices
from .solver import Solver

STAGE = "Baking texels"
JOINING_SHARE = 0.02  # of the time
# Texels take about 170 bytes each, so those of a larger layout are found anew whenever they are needed.
MOST_KEPT_PIXELS = 12 << 20
# By quality, the shares of a page's time that have passed when its tracing begins and ends.
TRACING_SPANS = {"draft": (0.25, 0.8), "default": (0.07, 0.95), "final": (0.015, 0.995)}

VIEWER = records.struct(clip_from_world=("f4", (4, 4)), eye=("f4", 4))
SIGHT = records.struct(distance="f4", is_seen="u4", texels="u4")


@dataclass
class _Texels:
    count: int
    tile_count: int


class Lightmaps:
    def __init__(self, solver: Solver, layout: Layout, chosen: Collection[int] | None = None) -> None:
        """The solver has taken the layout, with the same `chosen` copies."""
        self.solver, self.layout = solver, layout
        placements = layout.placements if chosen is None else [layout.placements[copy] for copy in chosen]
        used = {placement.page for its in placements for placement in its}
        self.chosen_pages = [page for page in range(len(layout.page_sizes)) if chosen is None or page in used]
        self._found: dict[int, _Texels] = {}
        self._pages = records.page_arrays(layout)
        self.pixel_count = sum(math.prod(layout.page_sizes[page]) for page in self.chosen_pages)
        self.keeps_texels = False

    def keep_texels(self) -> None:
        """For light that is baked more than once."""
        self.keeps_texels = self.pixel_count <= MOST_KEPT_PIXELS

    def _call(self, function: Callable[..., Any], page: int, **arrays: Any) -> Any:
        wish = wishes.wish_arrays(self.solver.snapshot, self.solver.settings)
        return self.solver.call(function, self._pages | wish | arrays, page)

    @contextmanager
    def _timed(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.solver.count(0, 0, {name: time.perf_counter() - start})

    def find(self, page: int) -> int:
        """Returns the number of its tiles, which is the same each time."""
        if page not in self._found:
            with self._timed("Texels"):
                self._found[page] = _Texels(*self._call(_native.find_texels, page))
        return self._found[page].tile_count

    def release(self, page: int) -> None:
        if not self.keeps_texels and page in self._found:
            del self._found[page]
            self._call(_native.drop_texels, page)

    def link(self, page: int) -> None:
        self.find(page)
        found = self._found.pop(page)  # A failure forgets them.
        with self._timed("Texels"):
            self.solver.count(self._call(_native.link_texels, page))
        self._found[page] = found

    def trace(self, page: int, tiles: Indices) -> None:
        with self._timed("Tracing"):
            self.solver.count(self._call(_native.trace_tiles, page, tiles=tiles))

    def _paint(self, page: int, keeps_light: bool) -> Painted:
        width, height = self.layout.page_sizes[page]
        names = wishes.wished_maps(self.solver.snapshot, self.solver.settings)
        maps = {name: np.zeros((height, width, 4), np.float32) for name in names}
        with self._timed("Seams"):
            seconds = self._call(_native.paint_page, page, keeps_light=np.array([keeps_light]), **maps)
            stitches = np.frombuffer(self._call(_native.find_stitches, page), STITCH)
        self.solver.count(0, 0, {"Denoising": seconds, "Seams": -seconds})
        return Painted(maps, stitches, Effort(self._found[page].count, 0, {}))

    def footprint(self, page: int) -> NDArray[np.bool_]:
        """(height, width): the pixels that look-ups on the chosen copies read."""
        is_read = np.zeros(self.layout.page_sizes[page][::-1], bool)
        self.find(page)
        self._call(_native.find_footprint, page, is_read=is_read)
        self.release(page)
        return is_read

    def sketch(self, page: int, tiles: Indices, picture: Floats) -> None:
        self._call(_native.sketch_tiles, page, tiles=tiles, picture=picture)
        self._call(_native.fill_gutters, page, picture=picture)

    def show(self, page: int, tiles: Indices, picture: Floats) -> None:
        self._call(_native.show_tiles, page, tiles=tiles, picture=picture)
        self._call(_native.fill_gutters, page, picture=picture)

    def sights(self, page: int, viewer: NDArray[np.void]) -> NDArray[np.void]:
        sights = np.zeros(self.find(page), SIGHT)
        self._call(_native.sight_tiles, page, viewer=viewer, sights=sights)
        return sights

    def brightness(self, page: int, picture: Floats) -> Floats:
        """(2, tiles): at its brightest in the sketch as it is lit now, and on average in the picture."""
        brightness = np.zeros((self.find(page), 2), np.float32)
        self._call(_native.measure_tiles, page, picture=picture, brightness=brightness)
        return brightness.T

    def _trace_all(self, page: int) -> None:
        with self.solver.progress.stage(STAGE, 1):
            self.trace(page, np.arange(self.find(page), dtype=np.uint32))

    def paint(self, page: int, trace: Callable[[int], None] | None = None) -> Painted:
        """All of a page's work that needs rays. The solver's `effort` gets all of it but the texels."""
        progress = self.solver.progress
        begin, end = TRACING_SPANS[self.solver.settings.quality]
        with progress.stage(STAGE, begin):
            self.link(page)
        with progress.part(end):
            (trace or self._trace_all)(page)
        with progress.stage(STAGE, 1):
            painted = self._paint(page, keeps_light=bool(trace) and self.keeps_texels)
            self.release(page)
        return painted

    def _paint_missing(self, route: Route, trace: Callable[[int], None] | None) -> None:
        progress = self.solver.progress
        missing = [page for page in self.chosen_pages if not route.shelf.has(page)]
        sizes = [math.prod(self.layout.page_sizes[page]) for page in missing]
        arriving = route.painter(missing) if route.painter and missing else None
        for page, done in zip(missing, accumulate(sizes), strict=True):
            with progress.part(done / sum(sizes)):
                if arriving:
                    with progress.stage(STAGE, 1):
                        route.shelf.put(*next(arriving))
                else:
                    self._shelve(route, page, self.paint(page, trace))

    def _shelve(self, route: Route, page: int, painted: Painted) -> None:
        with self.solver.progress.stage(STAGE, 1):
            route.shelf.put(page, painted)

    def _join(self, page: int, route: Route, crossings: Crossings) -> Page:
        with self.solver.progress.stage(STAGE, 0.5), self._timed("Seams"):
            painted = route.shelf.take(page)
            maps, effort = painted.maps, painted.effort
            beyond = crossings.take(page, list(maps))
            self._call(_native.join_page, page, stitches=painted.stitches, **maps, **beyond)
            crossings.give(page, maps)
        self.solver.count(effort.rays, effort.texels, effort.seconds)
        with self.solver.progress.stage("Encoding", 1):
            return route.keep({name: pixels for name, pixels in maps.items() if name != "sun_visibility"})

    def bake(self, trace: Callable[[int], None] | None = None, route: Route | None = None) -> Light:
        """`trace` brings a page's tiles up to date, in its own way. They then keep their light.

        Pages without a chosen copy have no maps.
        """
        snapshot, settings, progress = self.solver.snapshot, self.solver.settings, self.solver.progress
        route = route or Route()
        with progress.part(1 - JOINING_SHARE):
            self._paint_missing(route, trace)
        pages: list[Page] = [{}] * len(self.layout.page_sizes)
        crossings = Crossings(route.shelf, self.chosen_pages)
        for done, page in enumerate(self.chosen_pages, 1):
            with progress.part(1 - JOINING_SHARE * (1 - done / len(self.chosen_pages))):
                pages[page] = self._join(page, route, crossings)
        return Light(tuple(pages), sun_of(snapshot), wishes.is_sun_apart(snapshot, settings))
