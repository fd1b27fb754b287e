"""What each object is for: roles and texel scales by inheritance, and the names that games go by."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import bpy
import numpy as np
from mathutils.kdtree import KDTree
from numpy.typing import NDArray

from .properties import stored

_COLLIDER = re.compile(r"^U(CX|BX|SP|CP)_|-(conv)?colonly(\.\d+)?$")
_LEVEL_OF_DETAIL = re.compile(r"(.*)_LOD(\d+)(\.\d+)?", re.IGNORECASE)


class Duty(NamedTuple):
    role: str = "inherit"
    texel_scale: float = 1.0

    def then(self, inner: "Duty") -> "Duty":
        """The nearer role wins, and scales multiply."""
        return Duty(
            self.role if inner.role == "inherit" else inner.role, self.texel_scale * inner.texel_scale
        )


_NO_DUTY = Duty()


def _own(holder: bpy.types.ID) -> Duty:
    own = stored(holder)
    return Duty(own.role, own.texel_scale) if own else _NO_DUTY


class Duties:
    """Looks up the duty of a scene's objects and of their instances."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self._held: dict[bpy.types.Collection, dict[bpy.types.Object, Duty]] = {}
        self._in_scene = self._held_by(scene.collection)

    def _held_by(self, collection: bpy.types.Collection) -> dict[bpy.types.Object, Duty]:
        """What each object inherits from a collection and from those between."""
        if collection not in self._held:
            held = self._held[collection] = {}
            own = _own(collection)
            for child in collection.children:
                for member, duty in self._held_by(child).items():
                    # Of several collections that hold one object, the first that says anything decides.
                    if held.get(member, own) == own:
                        held[member] = own.then(duty)
            for member in collection.objects:
                held.setdefault(member, own)
        return self._held[collection]

    def _instanced_by(self, instancer: bpy.types.Object, member: bpy.types.Object) -> Duty | None:
        if instancer.instance_type != "COLLECTION" or not instancer.instance_collection:
            return None
        held = self._held_by(instancer.instance_collection)
        if member in held:
            return held[member]
        for nested, duty in held.items():
            if nested != instancer and (inner := self._instanced_by(nested, member)):
                return duty.then(_own(nested)).then(inner)
        return None

    def of(self, member: bpy.types.Object, source: bpy.types.Object) -> Duty:
        """`source` is the scene's object that is, or instances, `member`."""
        outer = self._in_scene.get(source, _NO_DUTY)
        if member != source:
            outer = outer.then(self._instanced_by(source, member) or _NO_DUTY).then(_own(member))
        # A role on one placement of a kit overrides the kit's.
        duty = outer.then(_own(source))
        is_collider = _COLLIDER.search(member.name) or _COLLIDER.search(source.name)
        return duty._replace(role="ignored") if is_collider else duty


def _members(layer: bpy.types.LayerCollection, is_hidden: bool) -> Iterator[tuple[bpy.types.Object, bool]]:
    """Each object of a view layer, and whether this way of reaching it hides it from the render."""
    is_hidden = is_hidden or layer.collection.hide_render
    if not layer.exclude:
        yield from ((member, is_hidden) for member in layer.collection.objects)
    for child in layer.children:
        yield from _members(child, is_hidden)


def hidden_colliders(scene: bpy.types.Scene, layer: bpy.types.ViewLayer) -> list[bpy.types.Object]:
    """Artists hide colliders from the render, and still want them in the game."""
    if not any(map(_COLLIDER.search, scene.collection.all_objects.keys())):
        return []
    layer.update()
    hidden: dict[bpy.types.Object, bool] = {}
    for member, is_hidden in _members(layer.layer_collection, False):
        if _COLLIDER.search(member.name) and member.type == "MESH":
            hidden[member] = hidden.get(member, True) and (is_hidden or member.hide_render)
    return [member for member, is_hidden in hidden.items() if is_hidden]


def side(member: bpy.types.Object, source: bpy.types.Object) -> str:
    """An instancer's side overrides its instances', unless it is the default."""
    sides = (own.side for own in (stored(source), stored(member)) if own)
    return next((str(side) for side in sides if side != "front"), "front")


def level_of_detail(*names: str) -> tuple[str, int] | None:
    """The stem and the number of the first name like Rock_LOD1 or Rock_LOD1.001."""
    match = next(filter(None, map(_LEVEL_OF_DETAIL.fullmatch, names)), None)
    return (match[1], int(match[2])) if match else None


def group_levels(
    levels: Sequence[tuple[str, int] | None], centres: NDArray[np.float64]
) -> dict[int, tuple[int, int]]:
    """The group and the level of each copy that has siblings.

    A coarse copy belongs to the nearest finest one of its name: the numbers that Blender gives to
    duplicates need not agree between levels, and instances have none.
    """
    by_stem: dict[str, list[tuple[int, int]]] = defaultdict(list)
    for index, level in enumerate(levels):
        if level:
            by_stem[level[0]].append((level[1], index))
    grouped: dict[int, tuple[int, int]] = {}
    for members in by_stem.values():
        finest = min(members)[0]
        leaders = KDTree(len(members))
        for number, index in members:
            if number == finest:
                leaders.insert(centres[index], index)
        leaders.balance()
        for number, index in members:
            if number != finest:
                leader = leaders.find(centres[index])[1]
                grouped[leader], grouped[index] = (leader + 1, 0), (leader + 1, number - finest)
    return grouped
