"""Check Scene under way: what is amiss with a scene, and what its bake will cost. It changes nothing."""

from concurrent.futures import Future
from dataclasses import dataclass, replace

import bpy

from . import sync
from .core.errors import Cancelled, PrelightError, Problem
from .core.forecast import TRIAL_QUALITY, Forecast, Pace, forecast, try_out
from .core.layout import Layout
from .core.settings import Settings
from .core.snapshot import Snapshot
from .core.solver import Solver
from .core.survey import Survey
from .core.unwrap import lay_out
from .core.vertices import coarse_meshes
from .core.work import Work
from .output.light_sets import shared_layout
from .sync.slices import Slices


@dataclass(frozen=True)
class Checkup:
    problems: tuple[Problem, ...]
    forecast: Forecast | None  # None if the first problem would stop the bake


@dataclass(frozen=True, eq=False)
class _Findings:
    """What does not hang on the size of texels and pages."""

    snapshot: Snapshot
    locked: Layout | None = None
    survey: Survey | None = None
    pace: Pace | None = None
    problems: tuple[Problem, ...] = ()


class Checking(Work[None]):
    """`checkup` is there once the layout is, and gains the time after that.

    With an `earlier` check, the scene is not read again, but laid out for `settings`. With `in_slices`, it is
    read in calls of `advance`.
    """

    def __init__(
        self,
        scene: bpy.types.Scene,
        settings: Settings,
        earlier: "Checking | None" = None,
        in_slices: bool = False,
    ) -> None:
        super().__init__()
        self.settings, self._scene_name = settings, scene.name
        self.checkup: Checkup | None = earlier.checkup if earlier else None
        self._slices, self._future = Slices() if in_slices else None, Future()
        if not in_slices:
            self._begin(earlier._found if earlier else self._read(scene))

    def advance(self, scene: bpy.types.Scene) -> None:
        if not self._slices:
            return
        try:
            with self.progress.stage("Reading the scene", 0):
                is_ready = self._slices.step(scene, self.settings)
            if is_ready:
                self._begin(self._read(scene))
        except Exception as error:
            self._slices = None
            self._future.set_exception(error)

    def stop(self) -> None:
        if self._slices:
            self._slices = None
            self._future.set_exception(Cancelled("Stopped."))
        super().stop()

    def _begin(self, found: _Findings) -> None:
        self._slices, self._found = None, found
        self._start(self._check)

    def _read(self, scene: bpy.types.Scene) -> _Findings:
        with self.progress.stage("Reading the scene", 0):
            found = _Findings(sync.read_scene(scene, self.settings))
            try:
                locked = shared_layout(scene, found.snapshot, self.settings)
            except PrelightError as error:
                return replace(found, problems=(self._as_problem(error),))
        return replace(found, locked=locked)

    @property
    def is_timed(self) -> bool:
        return self._found.pace is not None

    def result(self) -> Checkup:
        """Waits for the worker, and raises what it raised."""
        self._future.result()
        assert self.checkup is not None
        return self.checkup

    def _check(self) -> None:
        try:
            if self.is_timed:
                self._publish(self._lay_out())
                return
            settings = replace(self.settings, quality=TRIAL_QUALITY, light_groups=False)
            solver = Solver(self._found.snapshot, settings, self.progress)
            self._found = replace(self._found, survey=solver.survey())
            layout = self._lay_out()
            self._publish(layout)
            with self.progress.part(1):
                pace, places = try_out(solver, layout)
            problems = *self._found.problems, *coarse_meshes(self._found.snapshot, places.vertices)
            self._found = replace(self._found, pace=pace, problems=problems)
            self._publish(layout)
        except Cancelled:
            raise
        except PrelightError as error:
            self.checkup = Checkup((self._as_problem(error), *self._problems()), None)

    def _lay_out(self) -> Layout:
        found = self._found
        with self.progress.stage("Laying out", 0.5):
            if found.locked and self.settings.lock_layout:
                return found.locked
            sealed = found.survey.sealed if found.survey else None
            return lay_out(found.snapshot, self.settings, self.progress, sealed)

    def _publish(self, layout: Layout) -> None:
        told = forecast(self._found.snapshot, layout, self.settings, self._found.pace)
        self.checkup = Checkup((*self._problems(), *layout.problems), told)

    def _problems(self) -> tuple[Problem, ...]:
        found = self._found
        return *found.problems, *found.snapshot.problems, *(found.survey.problems if found.survey else ())

    def _as_problem(self, error: PrelightError) -> Problem:
        cause, stop, remedy = str(error).partition(". ")
        return Problem(self._scene_name, cause + stop.strip(), remedy)
