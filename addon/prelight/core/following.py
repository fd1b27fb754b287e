"""Light that follows edits: each is sketched at once, and refined until the next one comes."""

from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress

from . import stages
from .canvas import Canvas
from .changes import adopt, is_same
from .errors import Cancelled, PrelightError
from .forecast import lay_if_it_fits
from .group_passes import group_names
from .layout import Layout
from .progress import Progress
from .settings import Settings
from .snapshot import Snapshot
from .solver import Solver
from .volumes import Volume
from .work import Work


def _baked_volumes(snapshot: Snapshot) -> tuple[Volume, ...]:
    return tuple(volume for volume in snapshot.volumes if volume.kind != "hemisphere")


def _can_follow(solver: Solver, snapshot: Snapshot, settings: Settings) -> bool:
    """`snapshot` has adopted the solver's."""
    before = solver.snapshot
    return (
        settings == solver.settings
        and snapshot.meshes is before.meshes
        and is_same(_baked_volumes(snapshot), _baked_volumes(before))
        and group_names(snapshot, settings) == group_names(before, settings)
        and solver.can_relight(snapshot)
    )


class Session:
    """A solver with its layout, places and picture. One thread uses it at a time."""

    def __init__(self, canvas: Canvas) -> None:
        self.canvas = canvas
        self._laid: stages.Laid | None = None
        self._places: stages.Places | None = None
        self._locked: Layout | None = None

    def sketch(
        self, snapshot: Snapshot, settings: Settings, locked: Layout | None, progress: Progress
    ) -> Solver:
        """Shows `snapshot`, and keeps whatever still holds. After a failure, nothing does."""
        laid, self._laid = self._laid, None
        if laid:
            solver = laid.lightmaps.solver
            snapshot = adopt(solver.snapshot, snapshot)
            if _can_follow(solver, snapshot, settings) and is_same(locked, self._locked):
                solver.progress = progress
                solver.forget_effort()
                self.canvas.follow(snapshot)
                self._laid = laid
                return solver
            del solver
        # The old solver goes first, so that two never fill the memory.
        laid = self._places = None
        self._locked = locked
        self.canvas.forget()
        laid = lay_if_it_fits(snapshot, settings, progress, locked)
        self.canvas.begin(laid.lightmaps, laid.vertices)
        self._laid = laid
        return laid.lightmaps.solver

    def place(self, solver: Solver) -> stages.Places:
        """Leaves the solver lit."""
        # Probes and the weights of vertices are placed by the light, which may since have changed.
        if self._places and not self.canvas.is_exact:
            solver.bounce()
        else:
            self._places = stages.place(solver, self._laid)
        return self._places


class Following(Work[None]):
    """`is_done` once the picture has converged. Its methods are for one thread."""

    def __init__(self) -> None:
        super().__init__()
        self.canvas = Canvas()
        self.fault = ""  # why the picture does not show the last edit
        self._session = Session(self.canvas)
        self._worker = ThreadPoolExecutor(1, "prelight-live")
        # Only the end cancels a sketch: otherwise a lamp that is being dragged would never be shown.
        self._sketching = Progress()
        self._future = Future()
        self._future.set_result(None)

    def edit(self, snapshot: Snapshot, settings: Settings, locked: Layout | None = None) -> None:
        self.progress.cancel()
        self.progress = Progress()
        self._future = self._worker.submit(self._follow, snapshot, settings, locked, self.progress)

    def _follow(
        self, snapshot: Snapshot, settings: Settings, locked: Layout | None, refining: Progress
    ) -> None:
        try:
            with suppress(Cancelled):
                with refining.stage("Sketching", 0):
                    solver = self._session.sketch(snapshot, settings, locked, self._sketching)
                self.fault, solver.progress = "", refining
                places = self._session.place(solver)
                refining.pace_from_here()
                self.canvas.finish(stages.light(solver, places, self.canvas))
        except PrelightError as error:
            self.fault = str(error)

    def check(self) -> None:
        """Raises what the worker has raised, other than a fault."""
        if self.is_done:
            self._future.result()

    def stop(self) -> None:
        self._sketching.cancel()
        super().stop()
        self._worker.shutdown()

    def hand_over(self, progress: Progress) -> Session:
        """Ends it, and waits for the sketch under way; `progress` can cancel that. Any thread may call it."""
        self.progress.cancel()
        try:
            while not wait([self._future], 0.02).done:
                progress.check()
        finally:
            self.stop()
        return self._session
