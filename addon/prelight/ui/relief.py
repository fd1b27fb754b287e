"""MI: the panels of the active material, and their buttons."""

from typing import Any, ClassVar

import bpy

from .. import api
from ..core.errors import PrelightError, Problem
from ..output import reliefs
from ..sync.properties import to_edit
from ..sync.relief_orders import Choice, choose
from ..viewport import view
from .background import Background, draw_progress
from .widgets import Outcome, Section, draw_properties, paragraph, reporting

_SETTINGS = {"height": ("relief_image", "relief_depth"), "normal": ("relief_image",)}
_SETTINGS["mesh"] = ("relief_mesh", "relief_size")
_WHICH = (
    ("ACTIVE", "Trace", "Trace the shadows and bounces within this material's relief. Esc stops it"),
    (
        "ALL",
        "Trace All",
        "Trace every material of the scene that has a normal or bump input. Esc stops it",
    ),
)
_MOST_PROBLEMS = 8


def _material(context: bpy.types.Context) -> Any:
    return getattr(context, "material", None) or (context.object and context.object.active_material)


def _show_change(context: bpy.types.Context) -> None:
    if view.current(context.scene):
        view.reload(context)
    _redraw(context)


def _redraw(context: bpy.types.Context) -> None:
    """The material's tab; the sidebar is redrawn for every button."""
    for area in (area for window in context.window_manager.windows for area in window.screen.areas):
        if area.type == "PROPERTIES" and area.spaces.active.context == "MATERIAL":
            area.tag_redraw()


class PRELIGHT_OT_trace_relief(Background, bpy.types.Operator):
    bl_idname, bl_label, bl_options = "prelight.trace_relief", "Trace Relief", {"UNDO"}
    which: bpy.props.EnumProperty(name="Materials", items=_WHICH, default="ALL")  # type: ignore[valid-type]
    problems: ClassVar[dict[int, tuple[Problem, ...]]] = {}  # of the last trace, by the scene's `session_uid`

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return next(text for which, _, text in _WHICH if which == properties.which)

    def begin(self, context: bpy.types.Context) -> api.Tracing:
        if self.which == "ACTIVE" and not _material(context):
            raise PrelightError("There is no active material. Select an object that has one.")
        return api.Tracing(context.scene, [_material(context)] if self.which == "ACTIVE" else None)

    @classmethod
    def watch(cls, scene: bpy.types.Scene, work: api.Tracing) -> None:
        _redraw(bpy.context)

    def conclude(self, context: bpy.types.Context, scene: bpy.types.Scene, work: api.Tracing) -> None:
        _redraw(context)
        problems = work.store(scene)
        self.problems[scene.session_uid] = problems
        self.report({"INFO"}, f"Materials with MI maps: {len(reliefs.read_entries(scene))}")
        for problem in problems:
            self.report({"WARNING"}, str(problem))
        _show_change(context)


class PRELIGHT_OT_remove_relief(bpy.types.Operator):
    """Remove this material's MI maps"""

    bl_idname, bl_label, bl_options = "prelight.remove_relief", "Remove MI Maps", {"UNDO", "INTERNAL"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            reliefs.clear(context.scene, [_material(context)])
            _show_change(context)
            return {"FINISHED"}
        return {"CANCELLED"}


def _draw(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    material, tracing = _material(context), PRELIGHT_OT_trace_relief.running()
    if material:
        try:
            _draw_material(layout, context, material)
        except PrelightError as error:
            paragraph(layout, context, str(error))
    row = layout.row(align=True)
    if tracing:
        draw_progress(row, tracing)
    for which, label, _ in () if tracing else _WHICH if material else _WHICH[1:]:
        row.operator("prelight.trace_relief", text=label).which = which
    for problem in PRELIGHT_OT_trace_relief.problems.get(context.scene.session_uid, ())[:_MOST_PROBLEMS]:
        box = layout.box()
        box.label(text=problem.subject, icon="ERROR", translate=False)
        paragraph(box, context, f"{problem.cause} {problem.remedy}")


def _draw_material(layout: bpy.types.UILayout, context: bpy.types.Context, material: Any) -> None:
    source = to_edit(material).relief_source
    draw_properties(layout, material, "relief_source", *_SETTINGS.get(source, ()))
    choice = choose(material) if source == "own" else None
    if isinstance(choice, Choice):
        icon = "NORMALS_FACE" if choice.recipe.kind == "normal" else "MOD_DISPLACE"
        layout.label(text=choice.subject.name, icon=icon, translate=False)
    elif source == "own":
        paragraph(layout, context, choice.cause if choice else "It has no Normal Map or Bump node.")
    if material in reliefs.read_entries(context.scene):
        row = layout.row()
        row.label(text="Has MI maps", icon="CHECKMARK")
        row.operator("prelight.remove_relief", text="", icon="TRASH")


class PRELIGHT_PT_relief(Section, bpy.types.Panel):
    bl_label = "MI Relief"

    def draw(self, context: bpy.types.Context) -> None:
        if material := _material(context):
            self.layout.label(text=material.name, icon="MATERIAL", translate=False)
        _draw(self.layout, context)


class PRELIGHT_PT_material(bpy.types.Panel):
    bl_space_type, bl_region_type, bl_context = "PROPERTIES", "WINDOW", "material"
    bl_label, bl_options = "Prelight MI Relief", {"DEFAULT_CLOSED"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.material is not None and not context.material.grease_pencil

    def draw(self, context: bpy.types.Context) -> None:
        _draw(self.layout, context)


CLASSES = (PRELIGHT_OT_trace_relief, PRELIGHT_OT_remove_relief, PRELIGHT_PT_relief, PRELIGHT_PT_material)
