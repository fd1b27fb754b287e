"""The sidebar and its buttons."""

import atexit

import bpy

from .. import api
from ..viewport import view
from . import operators, panels

CLASSES = (*operators.CLASSES, *panels.CLASSES)


def register() -> None:
    api.prepare_blender()
    view.register()
    for declared in CLASSES:
        bpy.utils.register_class(declared)
    if not bpy.app.binary_path:  # Blender as a Python module, where 4.5 would otherwise hang at exit
        atexit.register(unregister)


def unregister() -> None:
    atexit.unregister(unregister)
    operators.PRELIGHT_OT_bake.stop()
    for declared in reversed(CLASSES):
        bpy.utils.unregister_class(declared)
    view.unregister()
    api.release_blender()
