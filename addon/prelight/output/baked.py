"""A stored bake, read back for the scene as it is now."""

from dataclasses import dataclass, replace

import bpy

from .. import sync
from ..core.hemispheres import hemispheres_of
from ..core.layout import Layout
from ..core.results import Light
from ..core.snapshot import Snapshot
from .light_files import EncodedPage, decode_light
from .outdated import baked_settings, changed_settings
from .record import Record, read_files, read_record
from .restore import Restored, restore_layout


@dataclass(frozen=True, eq=False)
class Baked:
    """Holds no reference into Blender."""

    snapshot: Snapshot
    restored: Restored
    light: Light
    encoded: tuple[EncodedPage, ...]  # the EXR files that `light.pages` decodes

    def layout(self) -> Layout:
        return self.restored.complete("The bake is outdated", "Bake again.")


def read_bake(scene: bpy.types.Scene, purpose: sync.Purpose, *, follow_moves: bool = False) -> Baked:
    record = read_record(scene)
    snapshot = sync.read_scene(scene, baked_settings(scene, record.report), purpose)
    baked = restore_bake(record, snapshot, follow_moves)
    changes = (*baked.restored.changes, *changed_settings(scene, record.inputs, record.report))
    return replace(baked, restored=replace(baked.restored, changes=changes))


def restore_bake(record: Record, snapshot: Snapshot, follow_moves: bool = False) -> Baked:
    files = read_files(record)
    restored, light = restore_layout(record, snapshot, follow_moves), decode_light(files)
    if light.vertices:
        renumbered = light.vertices.renumbered(snapshot, restored.baked_copies, restored.baked_meshes)
        light = replace(light, vertices=renumbered)
    light = replace(light, hemispheres=hemispheres_of(snapshot.volumes))
    return Baked(snapshot, restored, light, files.pages)
