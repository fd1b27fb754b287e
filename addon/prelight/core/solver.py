"""The C solver, stage by stage."""

from collections import Counter
from collections.abc import Callable, Collection, Mapping
from typing import Any

import numpy as np

from . import _native, records
from .changes import has_same_transport
from .errors import NoLight
from .layout import Layout
from .progress import Progress
from .results import Effort
from .settings import QUALITIES, Settings
from .snapshot import Snapshot
from .survey import Survey, blank_arrays, read_survey


def _has_light(snapshot: Snapshot) -> bool:
    used = {m for index in records.traced_copies(snapshot) for m in snapshot.copies[index].materials}
    colours = [lamp.strength for lamp in snapshot.lamps] + [
        snapshot.materials[m].emission.factor for m in used
    ]
    return bool(snapshot.sky.any() or np.any(colours))


class Solver:
    """Holds a snapshot in the form that rays are traced in. One thread uses it at a time."""

    def __init__(self, snapshot: Snapshot, settings: Settings, progress: Progress) -> None:
        if not _has_light(snapshot):
            raise NoLight("The scene has no light. Add a lamp, a sky or an emissive material.")
        self.snapshot, self.settings, self.progress = snapshot, settings, progress
        self.forget_effort()
        self._is_linked = False
        with progress.stage("Building the scene", 0.02):
            arrays = records.scene_arrays(snapshot, settings.directional)
            self._lamps = arrays["lamps"]
            self.is_inside_out = np.zeros(len(arrays["copies"]), bool)
            self._handle = progress.call(
                _native.create_solver,
                arrays,
                settings.thread_count,
                snapshot.sky.shape[1],
                QUALITIES.index(settings.quality),
                settings.embree_library,
            )

    def call(self, function: Callable[..., Any], arrays: records.Arrays, *more: int) -> Any:
        """Runs a C function of the form that native/python/stage.h describes."""
        return self.progress.call(function, arrays, self.settings.thread_count, self._handle, *more)

    def forget_effort(self) -> None:
        self._rays, self._texels, self._seconds = 0, 0, Counter[str]()

    def count(self, rays: int, texels: int = 0, seconds: Mapping[str, float] | None = None) -> None:
        """Adds to `effort`."""
        self._rays, self._texels = self._rays + rays, self._texels + texels
        self._seconds.update(seconds)

    @property
    def effort(self) -> Effort:
        return Effort(self._texels, self._rays, dict(self._seconds))

    def survey(self, find_sealed: bool = True) -> Survey:
        with self.progress.stage("Surveying", 0.04):
            arrays = blank_arrays(self.snapshot, find_sealed) | {"lamps": self._lamps}
            survey = read_survey(self.snapshot, arrays, self.call(_native.survey, arrays))
        self.is_inside_out = survey.is_inside_out
        return survey

    def take_layout(self, layout: Layout, chosen: Collection[int] | None = None) -> None:
        """Only the `chosen` copies get texels, and the patches are fine only around them."""
        flags = [chosen is None or index in chosen for index in records.traced_copies(self.snapshot)]
        arrays = records.atlas_arrays(self.snapshot, layout)
        arrays |= {"is_inside_out": self.is_inside_out.astype("u4"), "is_chosen": np.array(flags, "u4")}
        self.call(_native.take_layout, arrays, len(layout.page_sizes))
        self._is_linked = False

    def link(self) -> None:
        """Once for each layout."""
        if not self._is_linked:
            with self.progress.stage("Linking patches", 0.2):
                self.count(self.call(_native.link_patches, {}))
            self._is_linked = True

    def bounce(self, group: tuple[int, int] = (0, 0)) -> None:
        """`group` is the number, from 1, of the light group that is lit alone, and how many there are."""
        with self.progress.stage("Bouncing light", 0.24):
            self.count(
                self.call(_native.light_patches, {"group": np.array(group, "u4")}, self.settings.bounces)
            )

    def can_relight(self, snapshot: Snapshot) -> bool:
        return has_same_transport(self.snapshot, snapshot)

    def take_light(self, snapshot: Snapshot) -> None:
        """Takes the lamps, sky and colours of `snapshot`, which may be dark. The patches are then unlit."""
        if not self.can_relight(snapshot):
            raise ValueError("the geometry or an opacity has changed, which needs a new solver")
        with self.progress.stage("Bouncing light", 0):
            arrays = records.light_arrays(snapshot)
            self.call(_native.relight, arrays, snapshot.sky.shape[1])
        self.snapshot, self._lamps = snapshot, arrays["lamps"]

    def relight(self, snapshot: Snapshot, group: tuple[int, int] = (0, 0)) -> None:
        with self.progress.part(0.2):
            self.take_light(snapshot)
            self.bounce(group)
