"""MI under way: sources are found and maps are stored on the main thread, and traced on a worker."""

from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import bpy

from . import sync
from .core.errors import PrelightError, Problem
from .core.relief import Recipe, Source, trace_source
from .core.terrain import BadRelief
from .core.work import Work
from .export import relief_folder
from .output import reliefs
from .output.pages import encode_page
from .sync.details import worn_materials
from .sync.relief_orders import Choice, Order, choose, order
from .sync.scratch import temporary_folder

_TRACED = 0.8  # of the work on one source; the rest is encoding


class FolderTracing(Work[tuple[Problem, ...]]):
    """One source into a folder, unless that holds its maps already."""

    def __init__(self, source: Source, recipe: Recipe, folder: Path, threads: int) -> None:
        super().__init__()
        self._start(self._trace, source, recipe, folder, threads, sync.open_image_io())

    def _trace(
        self, source: Source, recipe: Recipe, folder: Path, threads: int, library: Any
    ) -> tuple[Problem, ...]:
        relief_folder.check_folder(folder)
        key = recipe.key(source.content)
        problems = relief_folder.earlier_problems(folder, key)
        if problems is None:
            relief, problems = trace_source(source, recipe, self.progress, threads, (0, _TRACED))
            with self.progress.stage("Writing", 1):
                relief_folder.write_folder(folder, relief, key, recipe, problems, library, self.progress)
        return problems

    def result(self) -> tuple[Problem, ...]:
        """Raises what the worker raised."""
        return self._future.result()


class Tracing(Work[dict[str, tuple[bytes, bytes]]]):
    """A scene's materials. It holds no Blender data, and changes none until `store`."""

    def __init__(self, scene: bpy.types.Scene, materials: Iterable[bpy.types.Material] | None = None) -> None:
        super().__init__()
        if not scene.is_editable:
            raise PrelightError(f'The scene "{scene.name}" is linked. Trace its relief in its own file.')
        self._problems: list[Problem] = []
        self._orders: dict[int, Order] = {}  # by the material's `session_uid`
        known = {entry.key for entry in reliefs.read_entries(scene).values()}
        settings = sync.read_settings(scene)
        with ExitStack() as cleanup, self.progress.stage("Reading the scene", 0):
            folder = cleanup.enter_context(temporary_folder())
            snapshot = sync.read_scene(scene, settings, "export")
            worn = worn_materials(snapshot)
            for material in worn if materials is None else materials:
                choice = choose(material)
                if isinstance(choice, Choice):
                    try:
                        its = order(material, choice, snapshot, worn.get(material, ()), folder)
                        self._orders[material.session_uid] = its
                    except BadRelief as error:
                        self._problems.append(error.problem)
                elif choice or materials is not None:
                    cause, remedy = "It has no relief to trace.", "Give it a Normal Map or a Bump node."
                    self._problems.append(choice or Problem(material.name_full, cause, remedy))
            new = {its.key: its for its in self._orders.values() if its.key not in known}
            kept = cleanup.pop_all()
        self._start(self._trace, new, settings.thread_count, sync.open_image_io(), kept)

    def _trace(
        self, orders: Mapping[str, Order], threads: int, library: Any, cleanup: ExitStack
    ) -> dict[str, tuple[bytes, bytes]]:
        files, progress, count = {}, self.progress, len(orders)
        with cleanup:
            for done, (key, its) in enumerate(orders.items()):
                try:
                    span = done / count, (done + _TRACED) / count
                    relief, problems = trace_source(its.source, its.recipe, progress, threads, span)
                except BadRelief as error:
                    self._problems.append(error.problem)
                    continue
                except MemoryError:
                    cause = "There is not enough memory to trace it."
                    self._problems.append(Problem(its.source.name, cause, "Scale it down."))
                    continue
                self._problems += problems
                with progress.stage("Encoding", (done + 1) / count):
                    weights, normals = (
                        encode_page(library, part, progress) for part in vars(relief).values()
                    )
                    files[key] = weights, normals
        return files

    def store(self, scene: bpy.types.Scene) -> tuple[Problem, ...]:
        """Raises what the worker raised. Main thread only."""
        files = self._future.result()
        wanted = {
            material: (its.key, its.stamp)
            for material in bpy.data.materials
            if (its := self._orders.get(material.session_uid))
        }
        return tuple(dict.fromkeys((*self._problems, *reliefs.store(scene, wanted, files))))
