"""Looking at an export in the browser, and copying an engine's plug-in into a project."""

from pathlib import Path
from threading import Thread

import bpy

from ..engines.plugins import install_plugin
from ..engines.server import Viewer
from ..output.failures import writing
from .widgets import Outcome, reporting

ENGINES = (
    ("godot", "Godot", "Copy the plug-in into a Godot project's addons folder"),
    ("three", "three.js", "Copy the loader into a web project"),
)
_viewers: list[Viewer] = []


class _ChoosesFolder:
    directory: bpy.props.StringProperty(name="Folder", subtype="DIR_PATH")  # type: ignore[valid-type]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    @property
    def folder(self) -> Path:
        return Path(bpy.path.abspath(self.directory))


class PRELIGHT_OT_view_export(_ChoosesFolder, bpy.types.Operator):
    """Walk through an exported folder in the browser, which takes three.js from the internet"""

    bl_idname, bl_label = "prelight.view_export", "View in Browser"

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            viewer = Viewer(self.folder)
            unregister()
            _viewers.append(viewer)
            Thread(target=viewer.serve_forever, args=(0.05,), daemon=True).start()
            bpy.ops.wm.url_open(url=viewer.url)
            self.report({"INFO"}, f"Showing the export at {viewer.url}")
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_OT_install_plugin(_ChoosesFolder, bpy.types.Operator):
    """Copy what an engine needs to read an export into the folder of a project"""

    bl_idname, bl_label = "prelight.install_plugin", "Install Plug-in"
    engine: bpy.props.EnumProperty(name="Engine", items=ENGINES)  # type: ignore[valid-type]

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context), writing(self.folder):
            self.report({"INFO"}, f"Installed in {install_plugin(self.engine, self.folder)}")
            return {"FINISHED"}
        return {"CANCELLED"}


def draw_engines(layout: bpy.types.UILayout) -> None:
    column = layout.column(align=True)
    column.operator(PRELIGHT_OT_view_export.bl_idname, icon="URL")
    column.operator_menu_enum(PRELIGHT_OT_install_plugin.bl_idname, "engine")


def unregister() -> None:
    while _viewers:
        viewer = _viewers.pop()
        viewer.shutdown()
        viewer.server_close()


CLASSES = (PRELIGHT_OT_view_export, PRELIGHT_OT_install_plugin)
