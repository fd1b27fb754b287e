"""Shows the picture of a bake under way, or of live mode, in the viewport."""

import bpy
import numpy as np

from .. import live
from ..core.canvas import Canvas, Viewer
from ..output.record import has_bake
from ..viewport import view
from ..viewport.renderer import Eye


def show(scene: bpy.types.Scene, canvas: Canvas) -> None:
    """For each tick of a timer. It also tells the canvas what the artist looks at."""
    viewer, before = _viewer(), canvas.viewer
    if viewer and not (before and np.array_equal(viewer.clip_from_world, before.clip_from_world)):
        canvas.viewer = viewer
    picture, shown = canvas.picture, view.current(scene)
    if picture and (picture is not canvas.taken or (shown and not shown.is_preview)):
        # A view that the artist has switched off stays off.
        if shown or canvas.taken is None:
            view.preview(scene, *picture)
        canvas.taken = picture


def end(context: bpy.types.Context) -> None:
    """Goes back from a picture to the stored bake, unless live mode goes on."""
    if live.running():
        return
    shown = view.current(context.scene)
    if shown and shown.is_preview and has_bake(context.scene):
        view.reload(context)
    elif not shown or shown.is_preview:
        view.hide()


def _viewer() -> Viewer | None:
    """Of the largest 3D Viewport."""
    windows = bpy.context.window_manager.windows
    areas = [area for window in windows for area in window.screen.areas if area.type == "VIEW_3D"]
    if not areas:
        return None
    region = max(areas, key=lambda area: area.width * area.height).spaces.active.region_3d
    eye = Eye(region.view_matrix, region.window_matrix)
    return Viewer(np.array(region.perspective_matrix, np.float64), np.array(eye.place))
