"""A bake under way: the scene is read and stored on the main thread, and solved on a worker."""

import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, replace
from typing import Any

import bpy

from . import sync
from .core import stages
from .core.errors import PrelightError
from .core.group_passes import light_in_groups
from .core.layout import Layout
from .core.progress import Progress
from .core.settings import Settings
from .core.solver import Solver
from .core.vertices import coarse_meshes
from .output import record, store
from .output.digests import Digests, geometry_digest, take_digests
from .output.light_files import LightFiles, encode_light
from .output.light_sets import shared_layout
from .output.outdated import take_marks
from .output.report import Report, peak_memory

WATCH_SECONDS = 0.1
# A stage must run this long before its pace tells the time left.
STEADY_SECONDS = 1.0


@dataclass(frozen=True, eq=False)
class _Solved:
    layout: Layout
    digests: Digests
    files: LightFiles
    report: Report


class Baking:
    """A bake under way on a worker thread. It holds no Blender data, and changes none until `store`."""

    def __init__(self, scene: bpy.types.Scene, settings: Settings, *, pack: bool = False) -> None:
        self.progress, self._pack = Progress(), pack
        self._stage_first_seen = ("", 0.0, 0.0)  # its name, the time, the fraction
        if not scene.is_editable:
            raise PrelightError(
                f'The scene "{scene.name}" is linked, so it cannot keep a bake. Bake it in its own file.'
            )
        with self.progress.stage("Reading the scene", 0):
            record.check_version(scene)
            self._snapshot = sync.read_scene(scene, settings)
            self._marks = take_marks(scene)
            locked = shared_layout(scene, self._snapshot, settings)
        worker = ThreadPoolExecutor(1, "prelight")
        self._future = worker.submit(self._solve, settings, locked, sync.open_image_io())
        worker.shutdown(wait=False)

    def _solve(self, settings: Settings, locked: Layout | None, images: Any) -> _Solved:
        snapshot, progress = self._snapshot, self.progress
        solver = Solver(snapshot, settings, progress)
        places = stages.place(solver, stages.lay(solver, locked))
        light = light_in_groups(solver, places, lambda _: stages.light(solver, places))
        layout, effort = places.layout, solver.effort
        with progress.stage("Encoding", 0.99):
            files = encode_light(images, light, progress)
            digests = take_digests(snapshot, [geometry_digest(mesh) for mesh in snapshot.meshes])
        report = Report(
            problems=(*snapshot.problems, *places.problems, *coarse_meshes(snapshot, places.vertices)),
            settings=asdict(settings),
            seconds=dict(progress.seconds),
            solver_seconds=effort.seconds,
            rays=effort.rays,
            texels=effort.texels,
            pages=layout.page_sizes,
            texel_size=layout.texel_size,
            peak_memory=peak_memory(),
        )
        return _Solved(layout, digests, files, report)

    @property
    def is_done(self) -> bool:
        return self._future.done()

    def status(self) -> str:
        """The stage and, once it can be told, the time left."""
        now, fraction, stage = time.perf_counter(), self.progress.fraction, self.progress.stage_name
        if stage != self._stage_first_seen[0]:
            self._stage_first_seen = stage, now, fraction
        _, since, start = self._stage_first_seen
        if now - since < STEADY_SECONDS or fraction <= start:
            return stage
        minutes, seconds = divmod(round((1 - fraction) * (now - since) / (fraction - start)), 60)
        return f"{stage}, {minutes}:{seconds:02} left"

    def wait(self, watch: Callable[["Baking"], None] | None = None) -> None:
        """Blocks until the worker is done. Ctrl-C, or an exception from `watch`, stops the worker first."""
        try:
            while not wait([self._future], WATCH_SECONDS).done:
                if watch:
                    watch(self)
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """Returns once the worker has ended. A bake that was done already can still be stored."""
        if not self.is_done:
            self.progress.cancel()
            wait([self._future])

    def store(self, scene: bpy.types.Scene) -> Report:
        """Raises what the worker raised. Main thread only."""
        solved = self._future.result()
        with self.progress.stage("Storing", 1):
            # Not on the worker: a save would delete pages that no image names yet.
            report = store.store(
                scene,
                self._snapshot,
                solved.layout,
                solved.digests,
                solved.files,
                solved.report,
                pack=self._pack,
                marks=self._marks,
            )
        report = replace(report, seconds=self.progress.seconds)
        record.write_report(scene, report)
        return report
