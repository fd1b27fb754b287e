"""The buttons. Each calls the API and reports."""

from typing import Any, ClassVar

import bpy

from .. import api, sync
from ..core.errors import Cancelled
from ..output.record import has_bake
from ..output.report import Report
from ..viewport import view
from .widgets import NeedsBake, Outcome, redraw, reporting

VIEWS = (
    ("OFF", "Off", "Show Blender's own shading"),
    ("LIT", "Lit", "Show the baked light on the materials' colours"),
    ("LIGHT", "Light", "Show the baked light alone."),
)


class PRELIGHT_OT_bake(bpy.types.Operator):
    """Bake the scene's light into lightmaps. Esc stops it"""

    bl_idname, bl_label, bl_options = "prelight.bake", "Bake", {"UNDO"}
    running: ClassVar[api.Baking | None] = None
    _timer: ClassVar[Any] = None

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return PRELIGHT_OT_bake.running is None

    @classmethod
    def stop(cls) -> None:
        if cls.running:
            cls.running.stop()
            bpy.context.window_manager.event_timer_remove(cls._timer)
            cls.running = None

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            return self._conclude(context, api.bake(scene=context.scene))
        return {"CANCELLED"}

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        with reporting(self, context):
            windows, scene = context.window_manager, context.scene
            self._scene_uid = scene.session_uid
            PRELIGHT_OT_bake.running = api.Baking(scene, sync.read_settings(scene))
            PRELIGHT_OT_bake._timer = windows.event_timer_add(api.WATCH_SECONDS * 2, window=context.window)
            windows.modal_handler_add(self)
            return {"RUNNING_MODAL"}
        return {"CANCELLED"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        baking = self.running
        assert baking is not None
        if event.type == "ESC" and event.value == "PRESS":
            baking.progress.cancel()
            return {"RUNNING_MODAL"}
        if event.type == "TIMER":
            redraw(context, "UI")
        if not baking.is_done:
            return {"PASS_THROUGH"}
        self.stop()
        with reporting(self, context):
            scene = next((s for s in bpy.data.scenes if s.session_uid == self._scene_uid), None)
            if scene is None:
                raise Cancelled("The scene was deleted while it baked.")
            return self._conclude(context, baking.store(scene))
        return {"CANCELLED"}

    def cancel(self, context: bpy.types.Context) -> None:
        self.stop()

    def _conclude(self, context: bpy.types.Context, report: Report) -> Outcome:
        count = len(report.problems)
        problems = f" {count} problem{'s' * (count > 1)}: see the Prelight panel." * bool(count)
        self.report({"WARNING" if count else "INFO"}, f"{report}{problems}")
        if has_bake(context.scene) and not bpy.app.background:
            view.reload(context)
        return {"FINISHED"}


class PRELIGHT_OT_stop(bpy.types.Operator):
    """Stop baking. The last bake stands"""

    bl_idname, bl_label, bl_options = "prelight.stop", "Stop", {"INTERNAL"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        if PRELIGHT_OT_bake.running:
            PRELIGHT_OT_bake.running.progress.cancel()
        return {"FINISHED"}


class PRELIGHT_OT_clear(NeedsBake, bpy.types.Operator):
    """Remove the bake, and all that it added to the file"""

    bl_idname, bl_label, bl_options = "prelight.clear", "Clear", {"UNDO"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            api.clear(scene=context.scene)
            view.hide()
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_OT_view(NeedsBake, bpy.types.Operator):
    bl_idname, bl_label, bl_options = "prelight.view", "View Bake", {"INTERNAL"}
    mode: bpy.props.EnumProperty(name="View", items=VIEWS)  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return next(text for mode, _, text in VIEWS if mode == properties.mode)

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            if self.mode == "OFF":
                view.hide()
            else:
                view.show(context, mode=self.mode)
            return {"FINISHED"}
        return {"CANCELLED"}


CLASSES = (PRELIGHT_OT_bake, PRELIGHT_OT_stop, PRELIGHT_OT_clear, PRELIGHT_OT_view)


def unregister() -> None:
    PRELIGHT_OT_bake.stop()
