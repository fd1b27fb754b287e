"""The Export button and the export's options."""

from dataclasses import fields
from pathlib import Path
from typing import ClassVar

import bpy

from ..core.errors import PrelightError, Problem
from ..core.export_options import ExportOptions
from ..export.stages import Exporting
from ..sync.properties import read_export_options, to_edit
from .background import Background, draw_progress
from .engines import draw_engines
from .problems import draw_problems
from .widgets import NeedsBake, Outcome, Section, counted, form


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

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return super().poll(context) and not PRELIGHT_OT_write_export.running()

    def execute(self, context: bpy.types.Context) -> Outcome:
        how = "INVOKE_DEFAULT" if self.options.is_invoke and not bpy.app.background else "EXEC_DEFAULT"
        return set(bpy.ops.prelight.write_export(how, directory=self.directory))


class PRELIGHT_OT_write_export(Background, bpy.types.Operator):
    """Export into a folder that has been chosen"""

    bl_idname, bl_label, bl_options = "prelight.write_export", "Export", {"INTERNAL"}
    directory: bpy.props.StringProperty(name="Folder")  # type: ignore[valid-type]
    problems: ClassVar[
        dict[int, tuple[Problem, ...]]
    ] = {}  # of the last export, by the scene's `session_uid`

    def begin(self, context: bpy.types.Context) -> Exporting:
        if not self.directory:
            raise PrelightError("Choose a folder to export into.")
        return Exporting(
            Path(bpy.path.abspath(self.directory)), context.scene, read_export_options(context.scene)
        )

    def conclude(self, context: bpy.types.Context, scene: bpy.types.Scene, work: Exporting) -> None:
        found = self.problems[scene.session_uid] = work.result()
        more = f" {counted(len(found), 'problem')}: see the Export panel." * bool(found)
        self.report({"WARNING" if found else "INFO"}, f"Exported to {work.folder}.{more}")


class PRELIGHT_PT_export(Section, bpy.types.Panel):
    bl_label, bl_order = "Export", 80

    def draw(self, context: bpy.types.Context) -> None:
        draw_options(self.layout, context.scene)
        draw_engines(self.layout)
        if exporting := PRELIGHT_OT_write_export.running():
            draw_progress(self.layout, exporting)
        draw_problems(
            self.layout,
            context,
            PRELIGHT_OT_write_export.problems.get(context.scene.session_uid, ()),
            "export",
        )


CLASSES = (PRELIGHT_OT_export, PRELIGHT_OT_write_export, PRELIGHT_PT_export)
