"""Reads the empties that steer probes. An empty's box is the cube that Blender draws for it."""

import bpy
import numpy as np

from ..core.boxes import Doubles
from ..core.errors import Problem
from ..core.volumes import Volume
from .meshes import FARTHEST
from .properties import stored

# A box is flat if an axis is shorter than this share of its longest.
THINNEST = 1e-5


def kind_of(candidate: bpy.types.Object) -> str:
    own = candidate.type == "EMPTY" and stored(candidate)
    return str(own.volume_kind) if own else "none"


def volume_objects(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """Those that render, by name."""
    found = (each for each in scene.objects if kind_of(each) != "none" and not each.hide_render)
    return sorted(found, key=lambda each: each.name_full)


def read_volumes(scene: bpy.types.Scene, problems: list[Problem]) -> tuple[Volume, ...]:
    if found := volume_objects(scene):
        scene.view_layers[0].update()
    volumes = [read_volume(each) for each in found]
    cause, remedy = "Its box has no size, or is not finite, so it is left out.", "Scale it up, or delete it."
    problems += [
        Problem(each.name_full, cause, remedy) for each, v in zip(found, volumes, strict=True) if not v
    ]
    return tuple(filter(None, volumes))


def read_volume(empty: bpy.types.Object) -> Volume | None:
    box, own = box_of(empty), empty.prelight
    if box is None:
        return None
    axis = np.nan_to_num(own.sky_axis, posinf=0, neginf=0) @ box[1:, :3]
    length = np.linalg.norm(axis)
    return Volume(
        name=empty.name_full,
        kind=own.volume_kind,
        box=box,
        spacing=own.volume_spacing,
        eye=box[0, :3] + np.clip(np.nan_to_num(own.eye_offset), -box[1:, 3], box[1:, 3]) @ box[1:, :3],
        axis=axis / length if length else box[3, :3],
        sky=tuple(own.sky_colour),
        ground=tuple(own.ground_colour),
        blend=own.volume_blend,
    )


def box_of(empty: bpy.types.Object) -> Doubles | None:
    """None if it has no size. A sheared cube gives the nearest square-cornered box."""
    matrix = np.array(empty.matrix_world)
    edges = matrix[:3, :3].T * empty.empty_display_size
    if not (np.abs(matrix) < FARTHEST).all():
        return None
    left, lengths, right = np.linalg.svd(edges)
    if lengths[2] <= THINNEST * lengths[0]:
        return None
    box = np.zeros((4, 4))
    box[0, :3], box[1:, :3] = matrix[:3, 3], left @ right
    box[1:, 3] = np.abs(edges @ box[1:, :3].T).sum(axis=0)
    return box
