"""A level that is laid out: all that the pixels of its pages depend on, and their painting elsewhere."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from .group_passes import group_names, light_only
from .joining import Painted
from .layout import Layout
from .lightmaps import Lightmaps
from .progress import Progress
from .settings import Settings
from .snapshot import Snapshot
from .solver import Solver


@dataclass(frozen=True, eq=False)
class Level:
    snapshot: Snapshot
    settings: Settings
    layout: Layout
    is_inside_out: NDArray[np.bool_]  # as the survey found


def level_of(solver: Solver, layout: Layout) -> Level:
    """Without what is only shown, and without the settings that describe this machine."""
    snapshot = replace(solver.snapshot, shown_materials=(), finishes=(), problems=())
    settings = replace(solver.settings, threads=0, memory_limit=0, embree_library="")
    return Level(snapshot, settings, replace(layout, problems=()), solver.is_inside_out)


class LevelPainter:
    """Builds the scene, the patch network and its light anew, and then paints any page."""

    def __init__(self, level: Level, threads: int, embree_library: str) -> None:
        self._snapshot = level.snapshot
        self._settings = replace(level.settings, threads=threads, embree_library=embree_library)
        self._solver = solver = Solver(self._snapshot, self._settings, Progress())
        solver.is_inside_out = level.is_inside_out
        solver.take_layout(level.layout)
        solver.link()
        self._lightmaps = Lightmaps(solver, level.layout)
        self._group: str | None = None

    def light(self, group: str) -> None:
        if group != self._group:
            self._group = None
            if group_names(self._snapshot, self._settings):
                light_only(self._solver, self._snapshot, self._settings, group)
            else:
                self._solver.bounce()
            self._group = group

    def paint(self, group: str, page: int) -> Painted:
        self.light(group)
        self._solver.forget_effort()
        painted = self._lightmaps.paint(page)
        return replace(painted, effort=replace(self._solver.effort, texels=painted.effort.texels))
