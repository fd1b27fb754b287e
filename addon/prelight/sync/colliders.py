"""Artists hide colliders from the render, and still want them in the game.

The render does not evaluate what is hidden from it, so visible twins stand in.
"""

from collections.abc import Iterator
from typing import TypeAlias

import bpy

from .roles import is_collider
from .scratch import NAME, Scratch

Holder: TypeAlias = bpy.types.LayerCollection | bpy.types.Collection


class Twins:
    """A twin for each hidden collider, and for each instancer of a collection that holds one."""

    def __init__(self, layer: bpy.types.ViewLayer, scratch: Scratch) -> None:
        self._scratch = scratch
        self._kits: dict[bpy.types.Collection, bpy.types.Collection | None] = {}
        self.originals: dict[bpy.types.Object, bpy.types.Object] = {}
        self.guests: list[bpy.types.Object] = []  # the twins of the scene's own objects
        if any(map(is_collider, bpy.data.objects)):
            layer.update()
            self.guests = self._twins_in(layer.layer_collection)

    def _twins_in(self, holder: Holder) -> list[bpy.types.Object]:
        hidden: dict[bpy.types.Object, bool] = {}
        for member, is_hidden in _members(holder, False):
            hidden[member] = hidden.get(member, True) and (is_hidden or member.hide_render)
        twins = []
        for member, is_hidden in hidden.items():
            if is_hidden and member.type == "MESH" and is_collider(member):
                twins.append(self._twin(member))
            elif not is_hidden and (kit := self._kit_for(member)):
                twins.append(self._twin(member))
                twins[-1].instance_collection = kit
        return twins

    def _twin(self, member: bpy.types.Object) -> bpy.types.Object:
        twin = self._scratch.own(member.copy())
        twin.hide_render = False
        self.originals[twin] = member
        return twin

    def _kit_for(self, member: bpy.types.Object) -> bpy.types.Collection | None:
        """The twins of what an empty instances, if there are any."""
        original = member.instance_collection
        if not (original and member.type == "EMPTY" and member.instance_type == "COLLECTION"):
            return None
        if original not in self._kits:
            self._kits[original] = None
            if twins := self._twins_in(original):
                kit = self._kits[original] = self._scratch.own(bpy.data.collections.new(NAME))
                kit.instance_offset = original.instance_offset
                for twin in twins:
                    kit.objects.link(twin)
        return self._kits[original]


def _members(holder: Holder, is_hidden: bool) -> Iterator[tuple[bpy.types.Object, bool]]:
    """Each object, and whether this way of reaching it hides it from the render."""
    is_layer = isinstance(holder, bpy.types.LayerCollection)
    collection = holder.collection if is_layer else holder
    is_hidden = is_hidden or collection.hide_render
    if not (is_layer and holder.exclude):
        yield from ((member, is_hidden) for member in collection.objects)
    for child in holder.children:
        yield from _members(child, is_hidden)
