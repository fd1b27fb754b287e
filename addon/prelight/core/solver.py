"""The C solver, stage by stage."""

from collections import Counter
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _native, records
from .errors import NoLight
from .layout import Layout
from .progress import Progress
from .results import Effort, Light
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
    """Holds a snapshot in the form that rays are traced in."""

    def __init__(self, snapshot: Snapshot, settings: Settings, progress: Progress) -> None:
        if not _has_light(snapshot):
            raise NoLight("The scene has no light. Add a lamp, a sky or an emissive material.")
        self._snapshot, self._settings, self._progress = snapshot, settings, progress
        with progress.stage("Building the scene", 0.02):
            arrays = records.scene_arrays(snapshot)
            self._lamps = arrays["lamps"]
            self._is_inside_out = np.zeros(len(arrays["copies"]), bool)
            self._handle = progress.call(
                _native.create_solver,
                arrays,
                settings.thread_count,
                snapshot.sky.shape[1],
                QUALITIES.index(settings.quality),
                settings.embree_library,
            )

    def _call(self, function: Callable[..., Any], arrays: records.Arrays, *more: int) -> Any:
        return self._progress.call(function, arrays, self._settings.thread_count, self._handle, *more)

    def survey(self, find_sealed: bool = True) -> Survey:
        with self._progress.stage("Surveying", 0.04):
            arrays = blank_arrays(self._snapshot, find_sealed) | {"lamps": self._lamps}
            survey = read_survey(self._snapshot, arrays, self._call(_native.survey, arrays))
        self._is_inside_out = survey.is_inside_out
        return survey

    def solve(self, layout: Layout) -> tuple[Light, Effort]:
        stage = self._progress.stage
        with stage("Linking patches", 0.2):
            atlas = records.atlas_arrays(self._snapshot, layout)
            rays = self._call(
                _native.link_patches, atlas | {"is_inside_out": self._is_inside_out.astype("u4")}
            )
        with stage("Bouncing light", 0.24):
            rays += self._call(_native.light_patches, {}, self._settings.bounces)

        arrays = atlas | records.page_arrays(layout)
        pages, texels, seconds = [], 0, Counter[str]()
        for page, (first, width, height) in enumerate(arrays["pages"].tolist()):
            end = first + width * height
            with stage("Baking texels", 0.24 + 0.73 * end / len(arrays["pixels"])):
                page_rays, page_texels, page_seconds = self._call(_native.bake_page, arrays, page)
            pages.append({"light": arrays["pixels"][first:end].reshape(height, width, 4)})
            rays, texels = rays + page_rays, texels + page_texels
            seconds.update(page_seconds)
        return Light(tuple(pages)), Effort(texels, rays, dict(seconds))
