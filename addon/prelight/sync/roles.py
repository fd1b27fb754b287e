"""What each object is for: roles and texel scales by inheritance, and the names that games go by."""

import re
from collections import defaultdict
from collections.abc import Sequence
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
        return duty._replace(role="ignored") if is_collider(member) or is_collider(source) else duty


def is_collider(member: bpy.types.Object) -> bool:
    return bool(_COLLIDER.search(member.name))


def side(member: bpy.types.Object, source: bpy.types.Object) -> str:
    """An instancer's side overrides its instances', unless it is the default."""
    sides = (own.side for own in (stored(source), stored(member)) if own)
    return next((str(side) for side in sides if side != "front"), "front")


class Level(NamedTuple):
    """From a name like Rock_LOD1 or Rock_LOD1.001."""

    stem: str
    number: int
    whole: object  # equal for the parts of one level; None for an instance, which stands alone


def level_of_detail(member: bpy.types.Object, source: bpy.types.Object) -> Level | None:
    """The name may be the object's own, a parent's or its instancer's."""
    for first in dict.fromkeys((member, source)):
        holder = first
        while holder:
            if match := _LEVEL_OF_DETAIL.fullmatch(holder.name):
                whole = holder if first == source else None if holder == member else (holder, source)
                return Level(match[1], int(match[2]), whole)
            holder = holder.parent
    return None


def group_levels(levels: Sequence[Level | None], centres: NDArray[np.float64]) -> dict[int, tuple[int, int]]:
    """The group and the level of each placement that has siblings.

    A coarse level belongs to the nearest finest one of its name: the numbers that Blender gives to
    duplicates need not agree between levels, and instances have none.
    """
    by_stem: dict[str, dict[tuple[int, object], list[int]]] = defaultdict(lambda: defaultdict(list))
    for index, level in enumerate(levels):
        if level:
            by_stem[level.stem][level.number, level.whole or index].append(index)
    grouped: dict[int, tuple[int, int]] = {}
    for wholes in by_stem.values():
        finest = min(number for number, _ in wholes)
        leaders = [parts for (number, _), parts in wholes.items() if number == finest]
        near = KDTree(len(leaders))
        for index, parts in enumerate(leaders):
            near.insert(centres[parts].mean(axis=0), index)
        near.balance()
        for (number, _), parts in wholes.items():
            if number != finest:
                leader = leaders[near.find(centres[parts].mean(axis=0))[1]]
                grouped |= dict.fromkeys(leader, (leader[0] + 1, 0))
                grouped |= dict.fromkeys(parts, (leader[0] + 1, number - finest))
    return grouped
