"""The view's life in a window: switched on and off, and kept truthful while the artist edits."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import bpy
from mathutils import Color, Matrix

from .. import api
from ..core.snapshot import Floats
from ..output import record
from ..output.pages import decode_page
from ..output.report import Report
from .renderer import Look, Renderer
from .view_transform import view_transform_table

# The share of its distance by which a subdivided surface is drawn nearer than it is.
LEAD = 0.02


@dataclass
class View:
    """Holds no reference into Blender, which an undo would spoil."""

    scene_uid: int
    report: Report
    baked: api.Baked
    table: Floats
    sources: dict[int, tuple[str, Matrix]]  # by session_uid: each object's name and place when the view began
    reshaped: frozenset[str]
    light_only: bool
    edited: set[int] = field(default_factory=set)

    @cached_property
    def renderer(self) -> Renderer:
        pages = [decode_page(encoded) for encoded in self.baked.page_files]
        return Renderer(self.baked.snapshot, self.baked.restored.layout, pages, self.table)

    def is_unchanged(self, source: bpy.types.Object) -> bool:
        uid = source.session_uid
        return uid in self.sources and uid not in self.edited and source.matrix_world == self.sources[uid][1]


_view: View | None = None
_draw_handler: Any = None


def current(scene: bpy.types.Scene) -> View | None:
    return _view if _view and _view.scene_uid == scene.session_uid else None


def show(context: bpy.types.Context, light_only: bool) -> View:
    """Reads the scene anew, unless only the mode changes."""
    global _view, _draw_handler
    scene = context.scene
    if (view := current(scene)) and view.light_only != light_only:
        view.light_only = light_only
        return view
    hide()
    baked, table = api.read_bake(scene, "view"), view_transform_table(scene)
    # Pending updates, such as a bake's own new UV layers, must not count as the artist's edits.
    context.view_layer.update()
    sources = {o.session_uid: (o.name_full, o.matrix_world.copy()) for o in scene.objects}
    reshaped = frozenset(o.name_full for o in scene.objects if _is_reshaped(o))
    _view = View(scene.session_uid, record.read_report(scene), baked, table, sources, reshaped, light_only)
    _draw_handler = bpy.types.SpaceView3D.draw_handler_add(_draw, (), "WINDOW", "POST_VIEW")
    return _view


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def hide(*_: Any) -> None:
    global _view
    if _view:
        bpy.types.SpaceView3D.draw_handler_remove(_draw_handler, "WINDOW")
    _view = None


def _draw() -> None:
    context = bpy.context
    view = current(context.scene)
    if view is None or context.space_data.shading.type == "WIREFRAME":
        return
    overlay = context.space_data.overlay
    is_outlined = overlay.show_overlays and overlay.show_outline_selected
    is_selected = {
        view.sources[o.session_uid][0]: is_outlined and o.select_get()
        for o in context.visible_objects
        if o.mode == "OBJECT" and view.is_unchanged(o)
    }
    outline = Color(context.preferences.themes[0].view_3d.object_active).from_srgb_to_scene_linear()
    exposure, eye = context.scene.view_settings.exposure, context.region_data
    depth_row = eye.window_matrix[2]
    lead = LEAD * abs(depth_row[3] if eye.is_perspective else depth_row[2] * eye.view_distance)
    look = Look(eye.perspective_matrix, view.light_only, exposure, outline, view.reshaped, lead)
    view.renderer.draw(look, is_selected)


def _is_reshaped(source: bpy.types.Object) -> bool:
    """By default, the viewport subdivides less than the render."""
    members = source.instance_collection.all_objects if source.instance_collection else [source]
    subdividing = (m for member in members for m in member.modifiers if m.type in ("SUBSURF", "MULTIRES"))
    return any(modifier.levels != modifier.render_levels for modifier in subdividing)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _note_edits(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    if view := current(scene):
        view.edited.update(u.id.original.session_uid for u in depsgraph.updates if u.is_updated_geometry)


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _hide_if_undone(scene: bpy.types.Scene, *_: Any) -> None:
    view = current(scene)
    if view and not (record.has_bake(scene) and record.read_report(scene) == view.report):
        hide()


_HANDLERS = (
    (bpy.app.handlers.depsgraph_update_post, _note_edits),
    (bpy.app.handlers.undo_post, _hide_if_undone),
    (bpy.app.handlers.redo_post, _hide_if_undone),
    (bpy.app.handlers.load_pre, hide),
)


def register() -> None:
    for handlers, handler in _HANDLERS:
        handlers.append(handler)


def unregister() -> None:
    hide()
    for handlers, handler in _HANDLERS:
        handlers.remove(handler)
