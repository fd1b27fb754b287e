"""Datablocks that Prelight makes for its own use."""

import bpy

VIEW_SETTINGS = ("view_transform", "look", "exposure", "gamma")


def scene_viewed_like(scene: bpy.types.Scene) -> bpy.types.Scene:
    """A new, empty scene with the same colour management."""
    viewer = bpy.data.scenes.new("Viewer")
    for name in VIEW_SETTINGS:
        setattr(viewer.view_settings, name, getattr(scene.view_settings, name))
    return viewer
