"""Live mode's switch and status, and the timer that keeps it going."""

import bpy

from .. import live
from ..output.record import has_bake
from . import preview
from .widgets import Outcome, Section, paragraph, redraw, reporting

TICK_SECONDS = 0.03


def _tick() -> float | None:
    running, context = live.running(), bpy.context
    if running is None:  # A bake has taken it over, or another file was loaded.
        return None
    before, scene = _Status.text, context.scene
    if scene.session_uid != running.scene_uid:
        live.stop()
        preview.end(context)
    else:
        if not _is_busy(context, running) and running.is_due(scene):
            running.refresh(scene)
        preview.show(scene, running.canvas)
        running.check()
    _Status.text = running.fault or ("Up to date" if running.is_up_to_date else running.status())
    if _Status.text != before:
        redraw(context, "UI")
    return TICK_SECONDS


def _is_busy(context: bpy.types.Context, running: live.Live) -> bool:
    """Reading the whole scene needs the renderer, and would make a drag or an Edit Mode stutter."""
    operators = (each for window in context.window_manager.windows for each in window.modal_operators)
    is_dragging = any(each.bl_idname.startswith("TRANSFORM_OT") for each in operators)
    is_shaping = running.needs_whole_scene and (is_dragging or context.mode != "OBJECT")
    return bool(is_shaping or bpy.app.is_job_running("RENDER"))


class _Status:
    text = ""


class PRELIGHT_OT_live(bpy.types.Operator):
    """Let the light follow lamps, sky and materials as you edit them. Only Keep stores it"""

    bl_idname, bl_label = "prelight.live", "Live"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not bpy.app.background and bool(bpy.ops.prelight.bake.poll())

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            if live.running():
                live.stop()
                preview.end(context)
            else:
                live.start(context.scene)
                if not bpy.app.timers.is_registered(_tick):
                    bpy.app.timers.register(_tick)
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_PT_live(Section, bpy.types.Panel):
    bl_label, bl_order = "Quick Edits", 10

    def draw(self, context: bpy.types.Context) -> None:
        layout, running = self.layout, live.running()
        row = layout.row(align=True)
        row.operator("prelight.live", icon="PAUSE" if running else "PLAY", depress=bool(running))
        keep = row.row(align=True)
        keep.enabled = bool(running)
        keep.operator("prelight.bake", text="Keep", icon="CHECKMARK")
        if running:
            paragraph(layout, context, _Status.text)
        row = layout.row()
        row.enabled = has_bake(context.scene) and bool(context.selected_objects) and not running
        row.operator("prelight.bake", text="Bake Selected", icon="RESTRICT_SELECT_OFF").only_selected = True


CLASSES = (PRELIGHT_OT_live, PRELIGHT_PT_live)


def unregister() -> None:
    live.stop()
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
