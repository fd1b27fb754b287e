"""The stored bake, as a bake of only some objects, or of only the probes, needs it."""

from collections.abc import Collection
from dataclasses import replace

import bpy

from ..core.errors import PrelightError
from ..core.field_plan import wants_field
from ..core.selection import REMEDY, Selection, check_kinds, copies_of
from ..core.settings import SCENE_SETTINGS, Settings
from ..core.snapshot import Snapshot
from .baked import restore_bake
from .outdated import changed_settings
from .record import read_record

_OF_PROBES = {about.label for each in SCENE_SETTINGS if (about := each.metadata["about"]).section == "Probes"}


def read_selection(
    scene: bpy.types.Scene, snapshot: Snapshot, settings: Settings, sources: Collection[str], has_probes: bool
) -> Selection:
    record = read_record(scene)
    baked = restore_bake(record, snapshot, follow_moves=True)
    layout = baked.restored.complete("A part cannot be baked alone", REMEDY)
    labels = changed_settings(scene, record.inputs, record.report)
    unseen = (
        *baked.restored.changes,
        *(label for label in labels if not (has_probes and label in _OF_PROBES)),
    )
    check_kinds(snapshot, settings, baked.light)
    if has_probes and not wants_field(snapshot, settings):
        raise PrelightError("There are no probes to bake. Set a probe spacing, or add a probe volume.")
    copies = frozenset() if has_probes else copies_of(snapshot, sources, layout, baked.light)
    return Selection(copies, has_probes, layout, replace(baked.light, hemispheres=None), unseen)
