"""The public functions, each the list of its stages. docs/python.md describes them."""

import os
import sys
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from . import __version__, sync
from .core.errors import PrelightError, Problem
from .core.layout import Layout
from .core.progress import Progress
from .core.settings import Settings
from .core.snapshot import Snapshot
from .core.solver import Solver
from .core.unwrap import lay_out
from .export.folder import MANIFEST, REPORT, SCENE, page_name, replacing_export
from .export.gltf import write_scene
from .export.manifest import manifest
from .export.picture import render
from .output import pages, record, store
from .output.digests import Digests, geometry_digest, take_digests
from .output.report import Report, peak_memory
from .output.restore import Restored, restore_layout
from .sync import properties
from .sync import set_role as set_role

WATCH_SECONDS = 0.1
# A stage must run this long before its pace tells the time left.
STEADY_SECONDS = 1.0
_SAVE_HANDLERS = (
    (bpy.app.handlers.save_pre, pages.pack_borrowed_pages),
    (bpy.app.handlers.save_post, pages.remove_unused_page_files),
)

# The module bpy 4.5 hangs at exit while a handler or a class of ours still refers to it. Python drops those
# references only from modules that are alive when it shuts down, so this keeps them alive.
bpy.types.Scene._prelight_package = sys.modules[__package__]


def bake(
    *, scene: bpy.types.Scene = None, watch: Callable[["Baking"], None] | None = None, **settings: Any
) -> Report:
    """Bakes into the scene, and blocks. Settings that are left out come from the scene's."""
    scene = prepare(scene)
    baking = Baking(scene, sync.read_settings(scene, **settings))
    baking.wait(watch)
    return baking.store(scene)


@dataclass(frozen=True, eq=False)
class _Solved:
    layout: Layout
    digests: Digests
    pages: Sequence[bytes]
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
            locked = _locked_layout(scene, self._snapshot) if settings.lock_layout else None
        worker = ThreadPoolExecutor(1, "prelight")
        self._future = worker.submit(self._solve, settings, locked, sync.open_image_io())
        worker.shutdown(wait=False)

    def _solve(self, settings: Settings, locked: Layout | None, images: Any) -> _Solved:
        snapshot, progress = self._snapshot, self.progress
        solver = Solver(snapshot, settings, progress)
        survey = solver.survey(find_sealed=not (locked or settings.keep_uvs))
        with progress.stage("Laying out", 0.08):
            layout = locked or lay_out(snapshot, settings, progress, survey.sealed)
        light, effort = solver.solve(layout)
        with progress.stage("Encoding", 0.99):
            encoded = [pages.encode_page(images, page["light"], progress) for page in light.pages]
            digests = take_digests(snapshot, [geometry_digest(mesh) for mesh in snapshot.meshes])
        report = Report(
            problems=(*snapshot.problems, *survey.problems, *layout.problems),
            settings=asdict(settings),
            seconds=dict(progress.seconds),
            solver_seconds=effort.seconds,
            rays=effort.rays,
            texels=effort.texels,
            pages=layout.page_sizes,
            texel_size=layout.texel_size,
            peak_memory=peak_memory(),
        )
        return _Solved(layout, digests, encoded, report)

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
            blend = Path(bpy.data.filepath) if bpy.data.filepath and not self._pack else None
            placed, problems = store.place_pages(solved.pages, blend)
            report = replace(solved.report, problems=(*solved.report.problems, *problems))
            store.store(scene, self._snapshot, solved.layout, solved.digests, placed, report)
        report = replace(report, seconds=self.progress.seconds)
        record.write_report(scene, report)
        return report


def _locked_layout(scene: bpy.types.Scene, snapshot: Snapshot) -> Layout | None:
    if not record.has_bake(scene):
        return None
    restored = restore_layout(record.read_record(scene), snapshot)
    return restored.complete(
        "The layout is locked, but no longer fits", "Undo that, or turn off Lock Layout."
    )


@dataclass(frozen=True, eq=False)
class Baked:
    """The scene as it is now, with its stored bake."""

    snapshot: Snapshot
    restored: Restored
    page_files: list[bytes]

    def layout(self) -> Layout:
        return self.restored.complete("The bake is outdated", "Bake again.")


def read_bake(scene: bpy.types.Scene, purpose: sync.Purpose) -> Baked:
    page_files = [pages.read_page_file(image) for image in record.read_record(scene).pages]
    snapshot = sync.read_scene(scene, sync.read_settings(scene), purpose)
    return Baked(snapshot, restore_layout(record.read_record(scene), snapshot), page_files)


def export(
    folder: str | os.PathLike[str], *, scene: bpy.types.Scene = None, progress: Progress | None = None
) -> tuple[Problem, ...]:
    """Writes the scene and its bake for a game engine. Returns what is amiss with the export."""
    scene, progress, generator = prepare(scene), progress or Progress(), f"Prelight {__version__}"
    baked = read_bake(scene, "export")
    layout = baked.layout()
    cause = "The bake is outdated: a lamp, the sky, a material or a shadow caster has changed since."
    problems = (Problem(scene.name, cause, "Bake again."),) * baked.restored.light_is_outdated
    report = record.read_report(scene)
    with replacing_export(_path(folder)) as staging:
        write_scene(staging / SCENE, baked.snapshot, layout, generator, progress)
        for page, encoded in enumerate(baked.page_files):
            (staging / page_name(page)).write_bytes(encoded)
        (staging / REPORT).write_text(replace(report, problems=report.problems + problems).to_json())
        unit = scene.unit_settings.scale_length
        (staging / MANIFEST).write_text(manifest(layout, generator, unit, baked.restored.light_is_outdated))
        progress.check()
    return problems


def clear(*, scene: bpy.types.Scene = None) -> None:
    """Removes the bake, and all that it added to the file."""
    store.clear(prepare(scene))


def last_report(*, scene: bpy.types.Scene = None) -> Report:
    """The report that is stored with the scene's bake."""
    return record.read_report(prepare(scene))


def render_picture(
    path: str | os.PathLike[str],
    camera: bpy.types.Object = None,
    *,
    scene: bpy.types.Scene = None,
    size: tuple[int, int] = (960, 540),
    samples: int = 8,
    light_only: bool = False,
) -> None:
    """Saves what a player would see through `camera`: albedo times lightmap. Needs no GPU and no screen."""
    scene = prepare(scene)
    camera = camera or scene.camera
    if camera is None:
        raise PrelightError(f'The scene "{scene.name}" has no camera. Add one, or pass one.')
    if camera.type != "CAMERA":
        raise PrelightError(f'"{camera.name}" is not a camera. Pass a camera object.')
    baked = read_bake(scene, "view")
    render(
        _path(path),
        scene,
        camera,
        baked.snapshot,
        baked.layout(),
        baked.page_files,
        size,
        samples,
        light_only,
    )


def prepare(scene: bpy.types.Scene = None) -> bpy.types.Scene:
    """Returns the scene, by default the open one, with Prelight's properties on it."""
    prepare_blender()
    return scene or bpy.context.scene


def prepare_blender() -> None:
    """Lets a script work without enabling the add-on."""
    properties.register()
    for handlers, handler in _SAVE_HANDLERS:
        if handler not in handlers:
            handlers.append(handler)


def release_blender() -> None:
    for handlers, handler in _SAVE_HANDLERS:
        handlers.remove(handler)
    properties.unregister()


def _path(path: str | os.PathLike[str]) -> Path:
    return Path(bpy.path.abspath(os.fspath(path)))
