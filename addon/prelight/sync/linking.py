"""Light and shadow linking, as one bit for each collection that a lamp is linked to."""

import bpy

from ..core.snapshot import EVERY_LINK

MAX_LINKS = 63


def _states(collection: bpy.types.Collection) -> dict[bpy.types.Object, bool]:
    """Whether each object that a linking collection names is included. Exclusion wins."""
    states: dict[bpy.types.Object, bool] = {}
    entries = [
        *zip(collection.collection_children, (c.all_objects for c in collection.children), strict=True),
        *zip(collection.collection_objects, ([member] for member in collection.objects), strict=True),
    ]
    for entry, members in entries:
        for member in members:
            states[member] = states.get(member, True) and entry.light_linking.link_state == "INCLUDE"
    return states


class Links:
    """Numbers the receiver collections of a scene's lamps, or else their blocker collections."""

    def __init__(self) -> None:
        self._numbers: dict[bpy.types.Collection, int] = {}
        self._unnamed = EVERY_LINK  # the bits of an object that no collection names
        self._named: dict[bpy.types.Object, dict[int, bool]] = {}

    def number(self, collection: bpy.types.Collection | None) -> int | None:
        """0 is every object; None says that the bits have run out."""
        if collection is None:
            return 0
        if collection not in self._numbers:
            if len(self._numbers) == MAX_LINKS:
                return None
            number = self._numbers[collection] = len(self._numbers) + 1
            states = _states(collection)
            if any(states.values()):
                self._unnamed &= ~(1 << number)
            for member, is_included in states.items():
                self._named.setdefault(member, {})[number] = is_included
        return self._numbers[collection]

    def bits(self, member: bpy.types.Object, source: bpy.types.Object) -> int:
        """An instancer that is linked at all speaks for its instances, as in Cycles."""
        bits = self._unnamed
        if not self._named:
            return bits
        for number, is_included in (self._named.get(source) or self._named.get(member, {})).items():
            bits = bits | 1 << number if is_included else bits & ~(1 << number)
        return bits
