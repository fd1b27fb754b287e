"""A bake under way: the scene is read and stored on the main thread, and solved on a worker."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from typing import Any

import bpy

from . import live, sync
from .core import stages
from .core.canvas import Canvas
from .core.errors import Cancelled, PrelightError
from .core.following import Session
from .core.forecast import lay_if_it_fits
from .core.group_passes import group_names, light_in_groups
from .core.layout import Layout
from .core.results import Light
from .core.selection import Selection
from .core.settings import Settings
from .core.solver import Solver
from .core.vertices import coarse_meshes
from .core.work import Work
from .output import record, store
from .output.baked_scene import is_stand_in
from .output.digests import Digests, geometry_digest, take_digests
from .output.light_files import LightFiles, encode_light
from .output.light_sets import shared_layout
from .output.outdated import take_marks
from .output.partial import read_selection
from .output.probes import refit_hemispheres
from .output.report import Report, peak_memory
from .routing import Routing
from .sync.slices import Slices


@dataclass(frozen=True, eq=False)
class _Solved:
    layout: Layout
    digests: Digests
    files: LightFiles
    report: Report


class Baking(Work[_Solved]):
    """It holds no Blender data, and changes none until `store`."""

    _is_steady = False

    def __init__(
        self,
        scene: bpy.types.Scene,
        settings: Settings,
        *,
        pack: bool = False,
        preview: bool = False,
        only: Iterable[bpy.types.Object] | None = None,
        only_probes: bool = False,
        routing: Routing | None = None,
    ) -> None:
        """With `only` or `only_probes`, all else keeps its stored light.

        `preview` is for a window: the scene is read in calls of `advance`, the `canvas` gets pictures of a
        whole bake, and that takes over what live mode has solved. A whole bake without one streams its pages,
        as `routing` says.
        """
        super().__init__()
        if not scene.is_editable:
            raise PrelightError(
                f'The scene "{scene.name}" is linked, so it cannot keep a bake. Bake it in its own file.'
            )
        if is_stand_in(scene):
            raise PrelightError(f'The scene "{scene.name}" only renders a bake. Press Back to Editing first.')
        record.check_version(scene)
        self._settings, self._pack, self._only_probes = settings, pack, only_probes
        self._sources = None if only is None and not only_probes else {each.name_full for each in only or ()}
        self._routing = routing or Routing()
        self._is_shown = preview and self._sources is None
        running = live.running()
        self._live = (
            running if self._is_shown and running and running.scene_uid == scene.session_uid else None
        )
        self.canvas = self._live.canvas if self._live else Canvas()
        self._slices = Slices() if preview else None
        self._future = Future()
        if not preview:
            self._begin(scene)

    def advance(self, scene: bpy.types.Scene) -> None:
        """Reads a little more of the scene, and at last starts the worker. `store` raises any error."""
        if not self._slices:
            return
        try:
            with self.progress.stage("Reading the scene", 0):
                is_ready = self._slices.step(scene, self._settings)
            if is_ready:
                self._slices = None
                self._begin(scene)
        except Exception as error:
            self._fail(error)

    def _fail(self, error: Exception) -> None:
        self._slices = None
        self._future.set_exception(error)

    def _begin(self, scene: bpy.types.Scene) -> None:
        settings = self._settings
        with self.progress.stage("Reading the scene", 0):
            self._snapshot = snapshot = sync.read_scene(scene, settings)
            self._marks = take_marks(scene)
            locked = selection = None
            if self._sources is None:
                locked = shared_layout(scene, snapshot, settings)
            else:
                selection = read_selection(scene, snapshot, settings, self._sources, self._only_probes)
        self._unseen = selection.unseen if selection else ()
        if self._live:
            live.detach()
        else:
            live.stop()
        self._start(self._solve, locked, selection, sync.open_image_io())

    def _solve(self, locked: Layout | None, selection: Selection | None, images: Any) -> _Solved:
        snapshot, progress = self._snapshot, self.progress
        if selection:
            solver, places, light = self._light_selection(selection)
        else:
            solver, places, light = (
                self._light_shown(locked) if self._is_shown else self._light_streamed(locked, images)
            )
        layout, effort = places.layout, solver.effort
        with progress.stage("Encoding", 1):
            files = encode_light(images, light, progress)
            geometry = [geometry_digest(mesh) for mesh in snapshot.meshes]
            digests = take_digests(snapshot, geometry, self._settings.directional)
        report = Report(
            problems=(*snapshot.problems, *places.problems, *coarse_meshes(snapshot, places.vertices)),
            settings={**asdict(self._settings), **(selection.layout_settings if selection else {})},
            seconds=dict(progress.seconds),
            solver_seconds=effort.seconds,
            rays=effort.rays,
            texels=effort.texels,
            pages=layout.page_sizes,
            texel_size=layout.texel_size,
            peak_memory=peak_memory(),
        )
        return _Solved(layout, digests, files, report)

    def _light_streamed(self, locked: Layout | None, images: Any) -> tuple[Solver, stages.Places, Light]:
        laid = lay_if_it_fits(self._snapshot, self._settings, self.progress, locked, is_streamed=True)
        solver = laid.lightmaps.solver
        with self._routing.routes(laid.lightmaps, images) as route:
            has_only_pages = not (laid.vertices or laid.field or group_names(self._snapshot, self._settings))
            if self._routing.painters and has_only_pages:  # Then this machine needs no patch network.
                places = stages.Places(laid.lightmaps, laid.problems, None)
            else:
                places = stages.place(solver, laid)
            light = self._light(
                solver, places, lambda group: stages.light(solver, places, route=route(group))
            )
        return solver, places, light

    def _light_shown(self, locked: Layout | None) -> tuple[Solver, stages.Places, Light]:
        snapshot, settings = self._snapshot, self._settings
        session = self._live.hand_over(self.progress) if self._live else Session(self.canvas)
        self._live, self.canvas.is_exact = None, True
        solver = session.sketch(snapshot, settings, locked, self.progress)
        places = session.place(solver)
        # A pass of one light group is no picture of the scene, so then the sketch stays.
        canvas = None if group_names(snapshot, settings) else self.canvas
        try:
            light = self._light(solver, places, lambda _: stages.light(solver, places, canvas))
            self.canvas.finish(replace(light, groups=None))
        finally:
            self.canvas.forget()
        return solver, places, light

    def _light_selection(self, selection: Selection) -> tuple[Solver, stages.Places, Light]:
        solver = Solver(self._snapshot, self._settings, self.progress)
        laid = stages.lay(solver, selection.layout, selection.copies)
        laid.lightmaps.keep_texels()
        places = stages.place(solver, laid if selection.has_probes else replace(laid, field=None))

        def shine(group: str) -> Light:
            return selection.merge(laid.lightmaps, stages.light(solver, places), group)

        light = self._light(solver, places, shine)
        if light.groups:  # They are stored less exactly than their sum, which must stay as it was.
            light = replace(selection.merge(laid.lightmaps, light), groups=light.groups)
        return solver, places, light

    def _light(self, solver: Solver, places: stages.Places, shine: Callable[[str], Light]) -> Light:
        self.progress.pace_from_here()
        with self.progress.part(1):
            return light_in_groups(solver, places, shine)

    def stop(self) -> None:
        if self._slices:
            self._fail(Cancelled("Stopped. The last bake stands."))
        super().stop()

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
                unseen=self._unseen,
            )
        report = replace(report, seconds=self.progress.seconds)
        record.write_report(scene, report)
        refit_hemispheres(scene)
        return report
