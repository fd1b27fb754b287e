"""The scene's stored light field, and the boxes that are made from it."""

from collections.abc import Iterable

import bpy
import numpy as np
from mathutils import Matrix

from ..core.boxes import Doubles, reach, upright_boxes
from ..core.errors import PrelightError
from ..core.hemispheres import fit_hemisphere
from ..core.light_field import LightField
from ..core.volumes import VolumeKind
from ..sync.gains import read_gains
from ..sync.volume_properties import KINDS
from ..sync.volumes import box_of, kind_of, volume_objects
from .light_files import decode_light
from .record import KEY, has_bake, read_files, read_record

COLLECTION = "Probes"
# A room's light reaches its full strength within this share of the room's least width.
BLEND_SHARE = 0.15

# The last field that was read. The report tells bakes apart, since it holds their timings.
_last_field: dict[object, LightField | None] = {}


def find_field(scene: bpy.types.Scene) -> LightField | None:
    """With the light groups as they are set now."""
    if not has_bake(scene):
        return None
    gains = read_gains(scene)
    key = scene[KEY].get("light"), scene[KEY].get("report"), gains
    if key not in _last_field:
        light = decode_light(read_files(read_record(scene)))
        _last_field.clear()
        _last_field[key] = light.mixed(gains).probes
    return _last_field[key]


def read_field(scene: bpy.types.Scene) -> LightField:
    if field := find_field(scene):
        return field
    raise PrelightError(f'The scene "{scene.name}" holds no light field. Set a probe spacing, and bake.')


def add_volume(scene: bpy.types.Scene, kind: VolumeKind, box: Doubles) -> bpy.types.Object:
    made = bpy.data.objects.new(next(label for name, label, _ in KINDS if name == kind), None)
    made.empty_display_type, made.prelight.volume_kind = "CUBE", kind
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = (box[1:, :3] * box[1:, 3:]).T, box[0, :3]
    made.matrix_world = Matrix(matrix.tolist())
    holders = (c for c in scene.collection.children if c.name.startswith(COLLECTION) and c.is_editable)
    if (holder := next(holders, None)) is None:
        scene.collection.children.link(holder := bpy.data.collections.new(COLLECTION))
    holder.objects.link(made)
    return made


def _of_kind(scene: bpy.types.Scene, kind: VolumeKind) -> list[bpy.types.Object]:
    return [each for each in volume_objects(scene) if kind_of(each) == kind]


def _is_taken(box: Doubles, others: list[bpy.types.Object]) -> bool:
    """Whether one of them is about that box already."""
    theirs = (its for its in map(box_of, others) if its is not None)
    halves = box[1:, 3]
    return any(
        (abs(its[0, :3] - box[0, :3]) + abs(reach(its[None])[0] - halves) < halves / 2).all()
        for its in theirs
    )


def fit_hemispheres(scene: bpy.types.Scene, empties: Iterable[bpy.types.Object]) -> None:
    field = read_field(scene)
    scene.view_layers[0].update()
    boxes = {empty: box_of(empty) if kind_of(empty) == "hemisphere" else None for empty in empties}
    for empty, box in boxes.items():
        if box is None or not empty.is_editable:
            raise PrelightError(
                f'"{empty.name}" is not a local hemisphere light with a size, so it cannot be fitted.'
            )
    for empty, box in boxes.items():
        assert box is not None
        own = empty.prelight
        own.sky_colour, own.ground_colour, axis = fit_hemisphere(field, box, own.volume_blend)
        own.sky_axis = box[1:, :3] @ axis
        own.fitted = _look(empty)
        empty.update_tag()


def _look(empty: bpy.types.Object) -> tuple[float, ...]:
    own = empty.prelight
    return *own.sky_colour, *own.ground_colour, *own.sky_axis


def follows_the_bake(empty: bpy.types.Object) -> bool:
    """Whether it was fitted, and its light has not been edited since."""
    return empty.is_editable and _look(empty) == tuple(empty.prelight.fitted) and box_of(empty) is not None


def refit_hemispheres(scene: bpy.types.Scene) -> None:
    """After a bake."""
    following = list(filter(follows_the_bake, _of_kind(scene, "hemisphere")))
    if following and find_field(scene):
        fit_hemispheres(scene, following)


def place_hemispheres(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """One for each room and open area that has none yet."""
    made, others = [], _of_kind(scene, "hemisphere")
    for room in read_field(scene).layout.rooms:
        # The blend lies beyond the room, so that its light is whole at its walls.
        blend = 2 * BLEND_SHARE * max(room[1:, 3].min(), 1e-3)
        halves = room[1:, 3] + blend
        box = upright_boxes(room[0, :3] - halves, room[0, :3] + halves)[0]
        if not _is_taken(box, others):
            made.append(add_volume(scene, "hemisphere", box))
            made[-1].prelight.volume_blend = blend
    fit_hemispheres(scene, made)
    return made


def place_reflections(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    """The probes that place themselves, as objects to move."""
    made, others, layout = [], _of_kind(scene, "reflection"), read_field(scene).layout
    for room, centre in zip(layout.rooms, layout.room_centres, strict=True):
        if not _is_taken(room, others):
            made.append(add_volume(scene, "reflection", room))
            made[-1].prelight.eye_offset = centre - room[0, :3]
    return made
