"""The scene that renders another's baked light: found and removed. export/render_scene.py makes it."""

from collections.abc import Callable

import bpy

KEY = (
    "prelight_renders"  # its custom property: the `source` scene, and the datablocks that were `made` for it
)

# Each is called with a scene whose bake has been replaced, switched or cleared.
after_change: list[Callable[[bpy.types.Scene], None]] = []


def source_of(scene: bpy.types.Scene) -> bpy.types.Scene:
    """The scene whose light it renders, or else itself."""
    return scene.get(KEY, {}).get("source") or scene


def is_stand_in(scene: bpy.types.Scene) -> bool:
    return bool(source_of(scene) != scene)


def find(source: bpy.types.Scene) -> bpy.types.Scene | None:
    return next((scene for scene in bpy.data.scenes if scene != source and source_of(scene) == source), None)


def remove(scene: bpy.types.Scene, successor: bpy.types.Scene) -> None:
    """Windows that show it go on to `successor`."""
    for window in bpy.context.window_manager.windows:
        if window.scene == scene:
            window.scene = successor
    made = set(scene[KEY]["made"]) - {None}
    bpy.data.scenes.remove(scene)
    for other in bpy.data.scenes:  # The artist may have copied it.
        made.difference_update(other.get(KEY, {}).get("made", ()))
    bpy.data.batch_remove(made)
