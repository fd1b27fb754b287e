"""The view's life in a window: switched on and off, and kept truthful while the artist edits.

No call here waits for the GPU. Each redraw loads a little of what is new, and asks for another.
"""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import blf
import bpy
import gpu
from mathutils import Color

from ..core.errors import PrelightError
from ..core.layout import Layout
from ..core.results import Light
from ..core.snapshot import Snapshot
from ..export.showing import Showing, read_showing
from ..output import record
from ..output.reliefs import read_details
from ..output.report import Report
from . import programs
from .actors import Cast
from .frame import Display, Frame, Screen
from .renderer import Eye, Renderer
from .style import Style
from .textures import table
from .view_transform import view_transform_table

LOAD_SECONDS = 0.05  # of one redraw
# The share of its distance by which a subdivided surface is drawn nearer than it is.
LEAD = 0.02


@dataclass
class _Stage:
    """One reading of the scene."""

    renderer: Renderer
    cast: Cast
    edited: set[int] = field(default_factory=set)  # session_uid of objects whose shape is to be read again
    # By region: what its table of actors was made from, and the table.
    actors: dict[int, tuple[object, gpu.types.GPUTexture]] = field(default_factory=dict)


class View:
    """Holds no reference into Blender, which an undo would spoil."""

    def __init__(self, scene: bpy.types.Scene, showing: Showing, style: Style) -> None:
        self.scene_uid, self.style = scene.session_uid, style
        self.report: Report | None = None  # of the stored bake, if that is what it shows
        self.fault = ""
        self._view_transform = view_transform_table(scene)
        self._frames: dict[int, Frame] = {}
        # The stage on view stays until the newest is whole.
        self._newest = self._shown = _stage(scene, showing, style)

    @property
    def showing(self) -> Showing:
        return self._newest.renderer.showing

    @property
    def light(self) -> Light:
        return self.showing.light

    @property
    def is_preview(self) -> bool:
        return self.report is None

    @property
    def is_loading(self) -> bool:
        return not self.fault and self._newest.renderer.is_loading

    @property
    def is_outdated(self) -> bool:
        restored = self.showing.restored
        return self._newest.cast.is_outdated or bool(restored and (restored.changes or restored.unmatched))

    @property
    def notice(self) -> str:
        """What keeps the view from showing what its mode promises, and the remedy."""
        return self.fault or self.style.notice(self.showing)

    def take(self, scene: bpy.types.Scene, showing: Showing, changed_pages: Collection[int] = ()) -> None:
        if self._newest.renderer.can_show(showing):
            self._newest.renderer.show(showing, self.style, changed_pages)
        else:
            self._newest, self.fault = _stage(scene, showing, self.style), ""
        _redraw()

    def note_edits(self, depsgraph: bpy.types.Depsgraph) -> None:
        edited = [u.id.original.session_uid for u in depsgraph.updates if u.is_updated_geometry]
        for stage in (self._shown, self._newest):
            stage.edited.update(edited)
            stage.actors.clear()

    @cached_property
    def _display(self) -> Display:
        return Display(self._view_transform)

    def draw(self, context: bpy.types.Context) -> None:
        self._follow_shapes(self._shown, context)
        was_loading = self.is_loading
        self._newest.renderer.load(LOAD_SECONDS)
        if self._newest.renderer.is_whole and self._shown is not self._newest:
            self._shown = self._newest
            self._follow_shapes(self._shown, context)
        if was_loading and not bpy.app.timers.is_registered(_redraw):
            bpy.app.timers.register(_redraw)  # A redraw that is asked for during one is forgotten.
        renderer, actors = self._shown.renderer, self._actors(context)
        frame = self._frame(context)
        renderer.draw(frame, Eye(context.region_data.view_matrix, context.region_data.window_matrix), actors)
        renderer.cover(frame, actors)
        self._display.draw(frame, self.style, _screen(context))

    def _frame(self, context: bpy.types.Context) -> Frame:
        key, size = context.region.as_pointer(), tuple(gpu.state.viewport_get()[2:])
        if key not in self._frames or self._frames[key].size != size:
            alive = {region.as_pointer() for region in _regions()}
            self._frames = {k: frame for k, frame in self._frames.items() if k in alive} | {key: Frame(size)}
        return self._frames[key]

    def _actors(self, context: bpy.types.Context) -> gpu.types.GPUTexture:
        stage, key, overlay = self._shown, context.region.as_pointer(), context.space_data.overlay
        # Local view and the viewport's own switches change without an update of the scene.
        visible = context.visible_objects
        selected = context.selected_objects if overlay.show_overlays and overlay.show_outline_selected else []
        state = len(visible), len(selected), context.mode
        if key not in stage.actors or stage.actors[key][0] != state:
            shown = (source for source in visible if source.mode == "OBJECT")
            stage.actors[key] = state, table(stage.cast.table(context.scene, shown, selected))
        return stage.actors[key][1]

    def _follow_shapes(self, stage: _Stage, context: bpy.types.Context) -> None:
        if not stage.edited:
            return
        for source in context.visible_objects:
            if source.session_uid in stage.edited and source.mode == "OBJECT":
                stage.edited.remove(source.session_uid)
                if (actor := stage.cast.number(source)) is not None:
                    evaluated = source.evaluated_get(context.view_layer.depsgraph)
                    stage.renderer.deform(actor, stage.cast.deform(stage.renderer.showing, evaluated))
                    stage.actors.clear()


# Drawn after the surfaces, against their depth.
overlays: list[Callable[[bpy.types.Context, View], None]] = []
_view: View | None = None
_draw_handlers: list[Any] = []


def current(scene: bpy.types.Scene) -> View | None:
    return _view if _view and _view.scene_uid == scene.session_uid else None


def show(context: bpy.types.Context, **style: Any) -> View:
    """Shows the stored bake. If a view is on, only its style changes: see `Style` for the names."""
    view = current(context.scene)
    if view is None:
        return _show_stored(context, Style(**style))
    view.style = replace(view.style, **style)
    view.take(context.scene, view.showing)
    return view


def reload(context: bpy.types.Context) -> View:
    """Reads the scene and its stored bake anew."""
    return _show_stored(context, Style())


def _show_stored(context: bpy.types.Context, style: Style) -> View:
    showing = read_showing(context.scene)
    # Pending updates, such as a bake's own new UV layers, must not count as the artist's edits.
    context.view_layer.update()
    view = _take(context.scene, showing, style)
    view.report = record.read_report(context.scene)
    return view


def preview(scene: bpy.types.Scene, snapshot: Snapshot, layout: Layout, light: Light) -> View:
    """Shows light that is not stored. Only what is not the very object of last time is loaded again."""
    view = current(scene)
    is_alike = view and view.showing.snapshot.materials is snapshot.materials
    details = view.showing.details if view and is_alike else read_details(scene, snapshot, [])
    view = _take(scene, Showing(snapshot, layout, light, details), Style())
    view.report = None
    return view


def update(scene: bpy.types.Scene, light: Light, changed_pages: Collection[int] = ()) -> None:
    """Swaps the light of the view, if it is on. `changed_pages` are those that were changed in place."""
    if view := current(scene):
        view.take(scene, replace(view.showing, light=light), changed_pages)


def _take(scene: bpy.types.Scene, showing: Showing, style: Style) -> View:
    """`style` is for a view that is not on yet."""
    global _view
    if view := current(scene):
        view.take(scene, showing)
        return view
    hide()
    _view = View(scene, showing, style)
    for draw, moment in ((_draw, "POST_VIEW"), (_draw_text, "POST_PIXEL")):
        _draw_handlers.append(bpy.types.SpaceView3D.draw_handler_add(draw, (), "WINDOW", moment))
    _redraw()
    return _view


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def hide(*_: Any) -> None:
    global _view
    while _draw_handlers:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handlers.pop(), "WINDOW")
    _view = None


def _stage(scene: bpy.types.Scene, showing: Showing, style: Style) -> _Stage:
    cast = Cast(showing.snapshot, scene)
    return _Stage(Renderer(showing, cast.numbers, style), cast)


def _regions() -> list[bpy.types.Region]:
    areas = (area for window in bpy.context.window_manager.windows for area in window.screen.areas)
    return [r for area in areas if area.type == "VIEW_3D" for r in area.regions if r.type == "WINDOW"]


def _redraw() -> None:
    for region in _regions():
        region.tag_redraw()


def _drawn_view(context: bpy.types.Context) -> View | None:
    return None if context.space_data.shading.type == "WIREFRAME" else current(context.scene)


def _draw() -> None:
    context = bpy.context
    if (view := _drawn_view(context)) and not view.fault:
        try:
            view.draw(context)
        except PrelightError as error:
            view.fault = str(error)
        for overlay in overlays:
            overlay(context, view)


def _draw_text() -> None:
    context = bpy.context
    if (view := _drawn_view(context)) and context.space_data.overlay.show_overlays:
        is_marked = view.is_outdated and view.style.marks_outdated and not view.is_preview
        text, scale = view.notice or "The bake is outdated" * is_marked, context.preferences.system.ui_scale
        blf.size(0, 12 * scale)
        blf.position(0, (context.region.width - blf.dimensions(0, text)[0]) / 2, 20 * scale, 0)
        blf.color(0, 1, 0.8, 0.3, 1)
        blf.enable(0, blf.SHADOW)
        blf.shadow(0, 6, 0, 0, 0, 1)
        blf.draw(0, text)
        blf.disable(0, blf.SHADOW)


def _screen(context: bpy.types.Context) -> Screen:
    outline = Color(context.preferences.themes[0].view_3d.object_active).from_srgb_to_scene_linear()
    eye = context.region_data
    if eye.is_perspective:  # One minus depth falls with the distance.
        lead = LEAD, -LEAD
    else:
        lead = LEAD * abs(eye.window_matrix[2][2]) * eye.view_distance / 2, 0.0
    return Screen(context.scene.view_settings.exposure, outline, lead)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _note_edits(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if (view := current(scene)) and depsgraph.mode == "VIEWPORT":
        view.note_edits(depsgraph)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _hide_if_undone(scene: bpy.types.Scene, *_: Any) -> None:
    view = current(scene)
    if view and view.report and not (record.has_bake(scene) and record.read_report(scene) == view.report):
        hide()


_HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _note_edits),
    (bpy.app.handlers.frame_change_post, _note_edits),
    (bpy.app.handlers.undo_post, _hide_if_undone),
    (bpy.app.handlers.redo_post, _hide_if_undone),
    (bpy.app.handlers.load_pre, hide),
)


def register() -> None:
    for handlers, handler in _HANDLERS:
        handlers.append(handler)


def unregister() -> None:
    hide()
    programs.release()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
