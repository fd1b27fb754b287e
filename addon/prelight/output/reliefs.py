"""The MI maps that a scene keeps for its materials."""

import bpy

from ..core.details import Detail
from ..core.errors import Problem
from ..core.snapshot import Snapshot
from ..sync.details import read_normal_maps


def read_details(scene: bpy.types.Scene, snapshot: Snapshot, problems: list[Problem]) -> dict[str, Detail]:
    """By the `name_full` of each material that has relief. The snapshot is a view's or an export's."""
    return read_normal_maps(snapshot, problems)
