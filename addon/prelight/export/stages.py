"""The stages of an export."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from .. import __version__, sync
from ..core.errors import Problem
from ..core.export_options import ExportOptions
from ..core.progress import Progress
from ..output import record
from ..output.baked import Baked, read_bake, restore_bake
from ..output.light_sets import LightSets
from ..output.reliefs import read_details
from ..sync.gains import read_gains
from .folder import REPORT, SCENE, check_folder, replacing_export
from .gltf import build_scene, is_flat_list
from .job import Job
from .lighting import LightingWriter, as_shown, matching_rows
from .manifest import write_manifest
from .maps import PageWriter
from .probes import write_hemispheres
from .reliefs import write_reliefs
from .showing import Showing
from .vertex_attributes import VertexAttributes


def write_export(
    folder: Path, scene: bpy.types.Scene, options: ExportOptions, progress: Progress
) -> tuple[Problem, ...]:
    check_folder(folder)
    baked, report = read_bake(scene, "export"), record.read_report(scene)
    layout, problems = baked.layout(), _outdated(scene.name, baked.restored.changes)
    details = read_details(scene, baked.snapshot, problems)
    gains, threads = dict(read_gains(scene)), sync.read_settings(scene).thread_count
    with replacing_export(folder) as staging:
        job = Job(staging, options, f"Prelight {__version__}", gains, threads, progress, problems)
        showing = Showing(baked.snapshot, layout, as_shown(job, baked.light), details)
        sets = LightSets(scene)
        is_switchable = baked.light.groups is not None or len(sets.names) > 1
        lit = VertexAttributes(showing.light, is_switchable, options.vertex_colors)
        is_plain = _write_scene(job, scene, showing, lit)

        writer = LightingWriter(job, PageWriter(job, showing, report.settings))
        rows = matching_rows(baked.light, baked.light) if is_switchable else None
        content = {"outdated": baked.restored.light_is_outdated, "texel_size": layout.texel_size}
        content |= writer.write("", baked.light, rows) | lit.described() | _write_shared(job, showing)
        if sets.active:
            content |= {"set": sets.active, "sets": list(_write_sets(writer, sets, baked))}

        problems += _clipping(job)
        found = tuple(dict.fromkeys(problems))
        (staging / REPORT).write_text(replace(report, problems=report.problems + found).to_json())
        write_manifest(job, scene, is_plain, content)
        progress.check()
    return found


def _write_scene(job: Job, scene: bpy.types.Scene, showing: Showing, lit: VertexAttributes) -> bool:
    """True if a reader of version 1 would get the scene and its light right."""
    glb = build_scene(job, scene, showing, lit)
    glb.write(job.folder / SCENE)
    light = showing.light
    return is_flat_list(glb) and job.options.encoding == "exr" and not (light.is_sun_apart or light.vertices)


def _write_shared(job: Job, showing: Showing) -> dict[str, Any]:
    """What no light set has for itself."""
    reliefs, hemispheres = write_reliefs(job, showing), showing.light.hemispheres
    content: dict[str, Any] = {"reliefs": reliefs} if reliefs else {}
    return content | ({"hemispheres": write_hemispheres(job, hemispheres)} if hemispheres else {})


def _write_sets(writer: LightingWriter, sets: LightSets, active: Baked) -> Iterator[dict[str, Any]]:
    """The others, one after another."""
    shown = sets.record(sets.active or "")
    for number, name in enumerate(sets.names):
        if name == sets.active:
            continue
        kept = sets.record(name)
        if kept is None:
            writer.job.problems.append(
                Problem(name, "This light set has no bake, so it is left out.", "Bake it.")
            )
            continue
        baked = restore_bake(kept, active.snapshot)
        rows = matching_rows(active.light, baked.light)
        if rows is None or baked.restored.unmatched or not (shown and record.shares_layout(shown, kept)):
            cause = "This light set was baked on another layout than the active one, so it is left out."
            writer.job.problems.append(Problem(name, cause, "Bake it again."))
            continue
        # Its lamps and its sky are meant to differ from the scene's.
        objects = {each.name for each in (*active.snapshot.copies, *kept.receivers)}
        changes = [change for change in baked.restored.changes if change in objects]
        writer.job.problems.extend(_outdated(name, changes))
        yield {"name": name, "outdated": bool(changes)} | writer.write(f"set{number}_", baked.light, rows)


def _outdated(subject: str, changes: Sequence[str]) -> list[Problem]:
    if not changes:
        return []
    others = f" (and {len(changes) - 1} more)" * (len(changes) > 1)
    return [
        Problem(subject, f'The bake is outdated: "{changes[0]}"{others} has changed since.', "Bake again.")
    ]


def _clipping(job: Job) -> list[Problem]:
    """One for each limit, since the manifest lists the files."""
    problems = []
    for limit in sorted({limit for _, _, limit in job.clipped.values()}):
        files = {name: found for name, found in job.clipped.items() if found[2] == limit}
        count, peak = sum(found[0] for found in files.values()), max(found[1] for found in files.values())
        others = f" and in {len(files) - 1} more" * (len(files) > 1)
        cause = f"{count:,} values in this file{others} reach up to {peak:.4g}, and are clipped to {limit:g}."
        problems.append(Problem(next(iter(files)), cause, "Dim the lamps, or choose a wider encoding."))
    return problems
