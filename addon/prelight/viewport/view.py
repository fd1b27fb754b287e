"""Switches the view on and off, and tells it of the artist's edits. No call here waits for the GPU."""

import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from typing import Any

import bpy

from ..core.errors import PrelightError
from ..core.layout import Layout
from ..core.results import Light
from ..core.snapshot import Snapshot
from ..export.showing import Showing, read_showing
from ..output import record
from ..output.reliefs import read_details
from ..sync import read_settings
from ..sync.warming import warm
from . import programs
from .game import shaders as game_shaders
from .window import STEP_SECONDS, redraw
from .window import View as View

_BUSY_SECONDS = 0.2  # between two looks at whether the artist has let go of an object

# Drawn after the surfaces, against their depth.
overlays: list[Callable[[bpy.types.Context, View], None]] = []
_view: View | None = None
_draw_handlers: list[Any] = []


def current(scene: bpy.types.Scene) -> View | None:
    return _view if _view and _view.scene_uid == scene.session_uid else None


def show(context: bpy.types.Context, **style: Any) -> View:
    """Shows the stored bake. If a view is on, only its style changes: see `Style` for the names."""
    view = current(context.scene) or reload(context)
    view.restyle(replace(view.style, **style))
    return view


def reload(context: bpy.types.Context) -> View:
    """Reads the scene and its stored bake anew. In a window that goes on after this has returned."""
    report = record.read_report(context.scene)
    view = _switched_on(context.scene)
    view.report, view.fault = report, ""
    _start_reading(view)
    if bpy.app.background:
        list(view.reading or ())
    return view


def preview(scene: bpy.types.Scene, snapshot: Snapshot, layout: Layout, light: Light) -> View:
    """Shows light that is not stored. Geometry and maps that are the very objects of last time are kept."""
    view = _switched_on(scene)
    shown = view.showing
    is_alike = shown and shown.snapshot.materials is snapshot.materials
    details = shown.details if shown and is_alike else read_details(scene, snapshot, [])
    view.report = view.reading = None
    view.take(scene, Showing(snapshot, layout, light, details))
    return view


def update(
    scene: bpy.types.Scene, light: Light | None = None, changed_pages: Collection[int] = (), **parts: Any
) -> None:
    """Swaps the view's light, or some parts of it. `changed_pages` are those that were changed in place."""
    if (view := current(scene)) and view.stage:
        showing = view.stage.unmixed
        view.take(scene, replace(showing, light=replace(light or showing.light, **parts)), changed_pages)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def hide(*_: Any) -> None:
    global _view
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    _view = None


def _switched_on(scene: bpy.types.Scene) -> View:
    global _view
    if view := current(scene):
        return view
    hide()
    _view = View(scene)
    for draw, moment in ((_draw, "POST_VIEW"), (_draw_text, "POST_PIXEL")):
        _draw_handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", moment))
    redraw()
    return _view


def _start_reading(view: View) -> None:
    view.reading = _reading(view)
    if not bpy.app.timers.is_registered(_read_on):
        bpy.app.timers.register(_read_on)


def _reading(view: View) -> Iterator[None]:
    def scene() -> bpy.types.Scene:
        return next(one for one in bpy.data.scenes if one.session_uid == view.scene_uid)

    yield from warm(scene(), read_settings(scene()))
    yield  # The next step is the longest.
    showing = read_showing(scene())
    # Pending updates, such as a bake's own new UV layers, must not count as the artist's edits.
    bpy.context.view_layer.update()
    view.reading = None
    view.take(scene(), showing)


def _read_on() -> float | None:
    view = _view
    if not (view and view.reading):
        return None
    running = (
        operator for window in bpy.context.window_manager.windows for operator in window.modal_operators
    )
    is_dragging = any(operator.bl_idname.startswith(("TRANSFORM_", "OBJECT_")) for operator in running)
    if is_dragging or view is not current(bpy.context.scene) or bpy.app.is_job_running("RENDER"):
        return _BUSY_SECONDS
    deadline = time.perf_counter() + STEP_SECONDS
    try:
        return next((0.0 for _ in view.reading if time.perf_counter() > deadline), None)
    except PrelightError as error:
        view.reading, view.fault = None, str(error)
        redraw()
        return None


def _drawn_view(context: bpy.types.Context) -> View | None:
    return None if context.space_data.shading.type == "WIREFRAME" else current(context.scene)


def _draw() -> None:
    context = bpy.context
    if (view := _drawn_view(context)) and view.stage and not view.fault:
        try:
            view.draw(context)
        except Exception as error:
            # Said once, and not at every redraw.
            view.fault = f"The bake cannot be shown. {error}"
            if not isinstance(error, PrelightError):
                raise
        for overlay in overlays:
            overlay(context, view)


def _draw_text() -> None:
    context = bpy.context
    if (view := _drawn_view(context)) and context.space_data.overlay.show_overlays:
        view.draw_text(context)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _note_edits(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if (view := current(scene)) and depsgraph.mode == "VIEWPORT":
        view.note_edits([edited.session_uid for edited in _reshaped(depsgraph)])


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _note_roles(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """A new probe-lit object needs no bake, so it is shown at once."""
    view = current(scene)
    if view and view.stage and depsgraph.mode == "VIEWPORT" and not (view.is_preview or view.reading):
        # Blender counts an edit of any of an add-on's properties as one of the shape.
        suspects = scene.objects if depsgraph.id_type_updated("COLLECTION") else _reshaped(depsgraph)
        if suspects and view.stage.cast.lacks_movers(scene, suspects):
            _start_reading(view)


def _reshaped(depsgraph: bpy.types.Depsgraph) -> list[bpy.types.Object]:
    edited = (update.id.original for update in depsgraph.updates if update.is_updated_geometry)
    return [one for one in edited if isinstance(one, bpy.types.Object)]


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _follow_record(scene: bpy.types.Scene, *_: Any) -> None:
    """An undo or a script may swap the stored bake, or take it away."""
    view = current(scene)
    if view and view.report and not record.has_bake(scene):
        hide()
    elif view and view.report and (report := record.read_report(scene)) != view.report:
        view.report = report
        _start_reading(view)


_HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _note_edits),
    (bpy.app.handlers.depsgraph_update_post, _note_roles),
    (bpy.app.handlers.depsgraph_update_post, _follow_record),
    (bpy.app.handlers.frame_change_post, _note_edits),
    (bpy.app.handlers.undo_post, _follow_record),
    (bpy.app.handlers.redo_post, _follow_record),
    (bpy.app.handlers.load_pre, hide),
)


def register() -> None:
    for handlers, handler in _HANDLERS:
        handlers.append(handler)


def unregister() -> None:
    hide()
    programs.release()
    game_shaders.release()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
