"""The stored bake, as a bake of only some objects, or of only the probes, needs it."""

from collections.abc import Collection
from dataclasses import replace
from itertools import accumulate

import bpy

from ..core.errors import PrelightError
from ..core.field_plan import wants_field
from ..core.selection import REMEDY, Selection, check_kinds, copies_of
from ..core.settings import SCENE_SETTINGS, Settings
from ..core.snapshot import Snapshot
from .baked import restore_bake
from .light_sets import LAYOUT_SETTINGS
from .outdated import changed_settings
from .record import Record, read_record
from .restore import LIT_ROLES, Restored

_OF_PROBES = {about.label for each in SCENE_SETTINGS if (about := each.metadata["about"]).section == "Probes"}


def read_selection(
    scene: bpy.types.Scene, snapshot: Snapshot, settings: Settings, sources: Collection[str], has_probes: bool
) -> Selection:
    record = read_record(scene)
    baked = restore_bake(record, snapshot, follow_moves=True)
    layout = baked.restored.complete("A part cannot be baked alone", REMEDY)
    _check_hidden(scene, snapshot, record, baked.restored)
    changes = (*baked.restored.changes, *changed_settings(scene, record.inputs, record.report))
    of_probes = {*_OF_PROBES, *record.inputs.volumes, *(volume.name for volume in snapshot.volumes)}
    unseen = tuple(name for name in changes if not (has_probes and name in of_probes))
    check_kinds(snapshot, settings, baked.light)
    if has_probes and not wants_field(snapshot, settings):
        raise PrelightError("There are no probes to bake. Set a probe spacing, or add a probe volume.")
    copies = frozenset() if has_probes else copies_of(snapshot, sources, layout, baked.light)
    laid_with = {name: value for name, value in record.report.settings.items() if name in LAYOUT_SETTINGS}
    return Selection(copies, has_probes, layout, replace(baked.light, hemispheres=None), unseen, laid_with)


def _check_hidden(scene: bpy.types.Scene, snapshot: Snapshot, record: Record, restored: Restored) -> None:
    """The new record holds only what renders now, so an object that is hidden for a while would go dark."""
    hidden = {each.name_full for each in scene.objects} - {copy.source for copy in snapshot.copies}
    found = set(restored.baked_copies.tolist())
    lost = (r.name for k, r in enumerate(record.receivers) if k not in found and r.role in LIT_ROLES)
    for name in lost:
        # An instance is named "instancer/member", and either of those may have slashes of its own.
        for source in hidden.intersection(accumulate(name.split("/"), "{}/{}".format)):
            raise PrelightError(
                f'"{source}" does not render now, so it would lose its light. '
                "Show it again, delete it, or bake everything."
            )
