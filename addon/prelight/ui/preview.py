"""Shows the picture of a bake under way, or of live mode, in the viewport."""

import time
from dataclasses import dataclass
from weakref import WeakKeyDictionary

import bpy
import numpy as np

from .. import live
from ..core.canvas import Canvas, Picture, Viewer
from ..output.record import has_bake
from ..viewport import view
from ..viewport.renderer import Eye

# Where the viewport is slow to draw, pictures come seldom enough to leave the bake most of the time.
REST_PER_DRAWING, LONGEST_REST = 5, 6.0


@dataclass
class _Pace:
    taken: Picture | None = None
    milestone: Picture | None = None
    drawing_since: float | None = None
    next_at: float = 0.0


_paces: WeakKeyDictionary[Canvas, _Pace] = WeakKeyDictionary()


def show(scene: bpy.types.Scene, canvas: Canvas) -> None:
    """For each tick of a timer. It also tells the canvas what the artist looks at."""
    viewer, before = _viewer(), canvas.viewer
    if viewer and not (before and np.array_equal(viewer.clip_from_world, before.clip_from_world)):
        canvas.viewer = viewer
    pace, shown, now = _paces.setdefault(canvas, _Pace()), view.current(scene), time.monotonic()
    if pace.drawing_since is not None and not (shown and shown.is_loading):
        pace.next_at = now + min(REST_PER_DRAWING * (now - pace.drawing_since), LONGEST_REST)
        pace.drawing_since = None
    milestone, picture = canvas.milestone, canvas.picture
    # A view that the artist has switched off stays off.
    if picture is None or (pace.taken and not shown):
        return
    is_urgent = milestone is not pace.milestone or not (shown and shown.is_preview)
    if is_urgent or (picture is not pace.taken and pace.drawing_since is None and now >= pace.next_at):
        view.preview(scene, *picture)
        pace.taken, pace.milestone, pace.drawing_since = picture, milestone, now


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
