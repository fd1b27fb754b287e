"""The Export button and the export's options."""

from dataclasses import fields

import bpy

from .. import api
from ..core.export_options import ExportOptions
from ..sync.properties import to_edit
from .widgets import NeedsBake, Outcome, Section, form, reporting


def draw_options(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    column, values = form(layout), to_edit(scene)
    for declared in fields(ExportOptions):
        if declared.name != "rgbm_range" or values.encoding == "rgbm":
            column.prop(values, declared.name)


class PRELIGHT_OT_export(NeedsBake, bpy.types.Operator):
    """Write the scene and its baked light into a folder, for a game engine"""

    bl_idname, bl_label = "prelight.export", "Export"
    directory: bpy.props.StringProperty(name="Folder", subtype="DIR_PATH")  # type: ignore[valid-type]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def draw(self, context: bpy.types.Context) -> None:
        draw_options(self.layout, context.scene)

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            problems = api.export(self.directory, scene=context.scene)
            self.report({"INFO"}, f"Exported to {self.directory}")
            for problem in problems:
                self.report({"WARNING"}, str(problem))
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_PT_export(Section, bpy.types.Panel):
    bl_label, bl_order = "Export Options", 80

    def draw(self, context: bpy.types.Context) -> None:
        draw_options(self.layout, context.scene)


CLASSES = (PRELIGHT_OT_export, PRELIGHT_PT_export)
