"""The stages of an export: the scene is read on the main thread, and written by a worker."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import bpy

from .. import __version__, sync
from ..core.errors import Problem
from ..core.export_options import ExportOptions
from ..core.progress import Progress
from ..core.results import Light
from ..core.work import Work
from ..output import record
from ..output.baked import Baked, read_bake, restore_bake
from ..output.light_sets import LightSets, shared_changes
from ..output.reliefs import read_details
from ..sync.gains import read_gains
from .folder import REPORT, SCENE, check_folder, replacing_export
from .game import describe_game
from .glb import Glb
from .gltf import add_scene, is_flat_list
from .job import Job
from .lighting import LightingWriter, as_shown, matching_rows
from .losses import lost_light
from .manifest import write_manifest
from .maps import PageWriter
from .materials import add_materials
from .outline import read_outline
from .probes import write_hemispheres
from .reliefs import read_relief_files, write_reliefs
from .showing import Showing
from .vertex_attributes import Rows, VertexAttributes

GENERATOR = f"Prelight {__version__}"


@dataclass(frozen=True, eq=False)
class _OtherSet:
    number: int
    name: str
    light: Light
    rows: Rows
    is_outdated: bool


class Exporting(Work[tuple[Problem, ...]]):
    """An export under way. It holds no Blender data, so the artist may go on working."""

    def __init__(
        self, folder: Path, scene: bpy.types.Scene, options: ExportOptions, progress: Progress | None = None
    ) -> None:
        self.folder, self.progress = folder, progress or Progress()
        check_folder(folder)
        self._baked = baked = read_bake(scene, "export")
        layout, problems = baked.layout(), _outdated(scene.name, baked.restored.changes)
        self._showing = Showing(
            baked.snapshot, layout, baked.light, read_details(scene, baked.snapshot, problems)
        )
        self._report, self._outline = record.read_report(scene), read_outline(scene)
        self._game = describe_game(scene, self._showing.as_switched(scene))
        self._relief_files, sets = read_relief_files(self._showing), LightSets(scene)
        self._set, self._other_sets = sets.active, list(_other_sets(sets, baked, problems))
        self._glb = Glb({"asset": {"version": "2.0", "generator": GENERATOR}})
        self._materials = add_materials(self._glb, self._showing, problems)
        gains, threads = dict(read_gains(scene)), sync.read_settings(scene).thread_count
        sync.open_image_io()  # Only the main thread may load it.
        self._start(self._write, Job(folder, options, gains, threads, self.progress, problems))

    def result(self) -> tuple[Problem, ...]:
        """What is amiss with the export. Raises what the worker raised."""
        return self._future.result()

    def _write(self, job: Job) -> tuple[Problem, ...]:
        light, report = self._baked.light, self._report
        with replacing_export(self.folder) as staging:
            job = replace(job, folder=staging)
            showing = replace(self._showing, light=as_shown(job, light))
            is_switchable = bool(light.groups or self._other_sets)
            lit = VertexAttributes(showing.light, is_switchable, job.options.vertex_colors)
            with self.progress.stage("Writing the scene", 0.3):
                is_plain = self._write_scene(job, showing, lit)
            content = self._write_light(job, is_switchable) | lit.described() | self._game
            if reliefs := write_reliefs(job, showing, self._relief_files):
                content["reliefs"] = reliefs
            if light.hemispheres:
                content["hemispheres"] = write_hemispheres(job, light.hemispheres)
            problems = tuple(dict.fromkeys((*job.problems, *lost_light(job))))
            (staging / REPORT).write_text(replace(report, problems=report.problems + problems).to_json())
            write_manifest(job, GENERATOR, self._outline, is_plain, content)
            self.progress.check()
        return problems

    def _write_scene(self, job: Job, showing: Showing, lit: VertexAttributes) -> bool:
        """True if a reader of version 1 would get the scene and its light right."""
        glb, self._glb, light = self._glb, Glb(), showing.light
        add_scene(job, glb, self._outline, showing, self._materials, lit)
        glb.write(job.folder / SCENE)
        return (
            is_flat_list(glb) and job.options.encoding == "exr" and not (light.is_sun_apart or light.vertices)
        )

    def _write_light(self, job: Job, is_switchable: bool) -> dict[str, Any]:
        baked, count = self._baked, 1 + len(self._other_sets)
        writer = LightingWriter(job, PageWriter(job, self._showing, self._report.settings))
        content = {
            "outdated": baked.restored.light_is_outdated,
            "texel_size": self._showing.layout.texel_size,
        }
        with self.progress.part(0.3 + 0.7 / count):
            rows = matching_rows(baked.light, baked.light) if is_switchable else None
            own, others = writer.write("", baked.light, rows), []
        for done, other in enumerate(self._other_sets, 2):
            with self.progress.part(0.3 + 0.7 * done / count):
                entry = writer.write(f"set{other.number}_", other.light, other.rows)
            others.append({"name": other.name, "outdated": other.is_outdated} | entry)
        return content | own | ({"set": self._set, "sets": others} if self._set else {})


def _other_sets(sets: LightSets, active: Baked, problems: list[Problem]) -> Iterator[_OtherSet]:
    shown = sets.record(sets.active) if sets.active else None
    for number, name in enumerate(sets.names):
        if name == sets.active or shown is None:
            continue
        if (kept := sets.record(name)) is None:
            problems.append(Problem(name, "This light set has no bake, so it is left out.", "Bake it."))
            continue
        baked = restore_bake(kept, active.snapshot)
        rows = matching_rows(active.light, baked.light)
        if rows is None or baked.restored.unmatched or not record.shares_layout(shown, kept):
            cause = "This light set was baked on another layout than the active one, so it is left out."
            problems.append(Problem(name, cause, "Bake it again."))
            continue
        changes = shared_changes(kept, shown, baked)
        problems += _outdated(name, changes)
        yield _OtherSet(number, name, baked.light, rows, bool(changes))


def _outdated(subject: str, changes: Sequence[str]) -> list[Problem]:
    if not changes:
        return []
    others = f" (and {len(changes) - 1} more)" * (len(changes) > 1)
    return [
        Problem(subject, f'The bake is outdated: "{changes[0]}"{others} has changed since.', "Bake again.")
    ]
