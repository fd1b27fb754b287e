"""The buttons Bake and Clear."""

from typing import Any

import bpy
from bpy.props import BoolProperty

from .. import api, live, sync
from ..core.errors import PrelightError
from ..viewport import view
from . import preview
from .background import Background
from .widgets import NeedsBake, Outcome, counted, reporting


class PRELIGHT_OT_bake(Background, bpy.types.Operator):
    """Bake the scene's light, while you go on working. Esc stops it"""

    bl_idname, bl_label, bl_options = "prelight.bake", "Bake", {"UNDO"}
    only_selected: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[valid-type]
    only_probes: BoolProperty(options={"HIDDEN", "SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        if properties.only_selected:
            return "Bake the selected objects again, in the light of the whole level. Esc stops it"
        return "Bake the probes again, and keep the lightmaps. Esc stops it" if properties.only_probes else ""

    def begin(self, context: bpy.types.Context) -> api.Baking:
        return api.Baking(
            context.scene,
            sync.read_settings(context.scene),
            preview=self.options.is_invoke,
            only=context.selected_objects if self.only_selected else None,
            only_probes=self.only_probes,
        )

    @classmethod
    def watch(cls, scene: bpy.types.Scene, work: api.Baking) -> None:
        work.advance(scene)
        preview.show(scene, work.canvas)

    def conclude(self, context: bpy.types.Context, scene: bpy.types.Scene, work: api.Baking) -> None:
        try:
            report = work.store(scene)
        except PrelightError:
            preview.end(context)
            raise
        count = len(report.problems)
        problems = f" See Last Bake for {counted(count, 'problem')}." * bool(count)
        self.report({"WARNING" if count else "INFO"}, f"{report}{problems}")
        if scene != context.scene:
            preview.end(context)
        elif not bpy.app.background:
            view.reload(context)


class PRELIGHT_OT_clear(NeedsBake, bpy.types.Operator):
    """Remove the bake, and all that it added to the file"""

    bl_idname, bl_label, bl_options = "prelight.clear", "Clear", {"UNDO"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            api.clear(scene=context.scene)
            live.stop()
            view.hide()
            return {"FINISHED"}
        return {"CANCELLED"}


CLASSES = (PRELIGHT_OT_bake, PRELIGHT_OT_clear)
