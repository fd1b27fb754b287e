"""What a light set remembers: the world, which lamps are on and how, the art direction and the exposure.

A lamp or a collection carries its own state in each set, so that renaming or deleting it needs no care.
"""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any

import bpy

from ..core.settings import SCENE_SETTINGS
from ..sync.properties import read_settings, to_edit
from ..sync.scratch import rendered_layer

KEY = "prelight_in_sets"
OFF = {"hide_render": True, "hide_viewport": True}
_OF_A_LAMP = (*OFF, "data.energy", "data.color", "data.exposure", "data.use_temperature", "data.temperature")
_OF_A_SUN = (*_OF_A_LAMP, "rotation_euler", "rotation_quaternion", "data.angle")
_ART_DIRECTION = [each.name for each in SCENE_SETTINGS if each.metadata["about"].section == "Art Direction"]


def _lamps(scene: bpy.types.Scene) -> list[bpy.types.Object]:
    return [each for each in scene.objects if each.type == "LIGHT" and each.is_editable]


def _lamp_layers(layer: bpy.types.LayerCollection) -> Iterator[bpy.types.LayerCollection]:
    """The collections of lamps alone. Hiding any other would change the layout. Parents come first."""
    for child in layer.children:
        kinds = {each.type for each in child.collection.all_objects}
        if kinds - {"EMPTY"} == {"LIGHT"} and child.collection.is_editable:
            yield child
        yield from _lamp_layers(child)


def _keep(holder: bpy.types.ID, key: str, paths: tuple[str, ...], **more: Any) -> None:
    if KEY not in holder:
        holder[KEY] = {}
    values = {path: attrgetter(path)(holder) for path in paths}
    plain = {
        path: value if isinstance(value, int | float) else tuple(value) for path, value in values.items()
    }
    holder[KEY][key] = plain | more


def _put_back(holder: bpy.types.ID, key: str, paths: tuple[str, ...]) -> None:
    """What a set has never seen was no part of its light, so it is off."""
    state = holder.get(KEY, {}).get(key, OFF)
    for path in (path for path in paths if path in state):
        owner, name = (holder.data, path.removeprefix("data.")) if "." in path else (holder, path)
        if owner.is_editable:
            setattr(owner, name, state[path])


def remember(scene: bpy.types.Scene, key: str) -> dict[str, Any]:
    """Marks the lamps and their collections, and returns the rest."""
    for lamp in _lamps(scene):
        _keep(lamp, key, _OF_A_SUN if lamp.data.type == "SUN" else _OF_A_LAMP)
    for layer in _lamp_layers(rendered_layer(scene).layer_collection):
        _keep(layer.collection, key, tuple(OFF), exclude=layer.exclude)
    settings = read_settings(scene)
    return {
        "world": scene.world,
        "exposure": scene.view_settings.exposure,
        "settings": {name: getattr(settings, name) for name in _ART_DIRECTION},
    }


def recall(scene: bpy.types.Scene, key: str, state: Any) -> None:
    for lamp in _lamps(scene):
        _put_back(lamp, key, _OF_A_SUN)
    for layer in list(_lamp_layers(rendered_layer(scene).layer_collection)):
        if its := layer.collection.get(KEY, {}).get(key):
            _put_back(layer.collection, key, tuple(OFF))
            layer.exclude = its["exclude"]
    scene.world, scene.view_settings.exposure = state.get("world"), state["exposure"]
    settings = read_settings(scene)
    for name, value in state["settings"].items():
        if name in _ART_DIRECTION and getattr(settings, name) != value:
            setattr(to_edit(scene), name, value)


def forget(key: str) -> None:
    for holder in (*bpy.data.objects, *bpy.data.collections):
        if KEY in holder and holder.is_editable:
            holder[KEY].pop(key, None)
            if not len(holder[KEY]):
                del holder[KEY]
