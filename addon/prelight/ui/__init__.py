"""The sidebar and its buttons."""

import atexit

import bpy

from .. import api
from ..viewport import view
from . import (
    background,
    bake,
    check,
    datablocks,
    engines,
    export,
    game,
    groups,
    light_sets,
    live,
    panels,
    presets,
    probes,
    problems,
    relief,
    views,
    volume_handles,
)

# Each has CLASSES, and may have register() and unregister(), which run while the classes are registered.
MODULES = (
    background,
    bake,
    views,
    presets,
    panels,
    problems,
    check,
    live,
    datablocks,
    export,
    engines,
    relief,
    groups,
    light_sets,
    probes,
    volume_handles,
    game,
)
_OWN = [declared for module in MODULES for declared in module.CLASSES]
_LABELS = {declared.bl_label for declared in _OWN if issubclass(declared, bpy.types.Panel)}
CLASSES = (*_OWN, *panels.settings_panels(_LABELS))


def register() -> None:
    api.prepare_blender()
    view.register()
    for declared in CLASSES:
        bpy.utils.register_class(declared)
    for module in MODULES:
        if hasattr(module, "register"):
            module.register()
    if not bpy.app.binary_path:  # Blender as a Python module, where 4.5 would otherwise hang at exit
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    for module in reversed(MODULES):
        if hasattr(module, "unregister"):
            module.unregister()
    for declared in reversed(CLASSES):
        bpy.utils.unregister_class(declared)
    view.unregister()
    api.release_blender()
