"""3D Viewport > Sidebar > Prelight."""

import textwrap

import bpy

from ..core.errors import PrelightError
from ..core.settings import SCENE_SETTINGS
from ..output.record import has_bake, read_report
from ..sync.properties import to_edit
from ..viewport import view
from .operators import VIEWS, PRELIGHT_OT_bake

MAIN_SETTINGS = ("quality", "texel_size", "bounces")
MAX_PROBLEMS_SHOWN = 20
CHARACTER_WIDTH, MARGIN = 6.2, 60  # in pixels, before the interface's scale


class _Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Prelight"


class _Section(_Sidebar):
    bl_parent_id = "PRELIGHT_PT_main"


class PRELIGHT_PT_main(_Sidebar, bpy.types.Panel):
    bl_label = "Prelight"

    def draw(self, context: bpy.types.Context) -> None:
        layout, baking = self.layout, PRELIGHT_OT_bake.running
        _properties(layout, context.scene, *MAIN_SETTINGS).enabled = baking is None
        row = layout.row(align=True)
        row.scale_y = 1.5
        if baking:
            row.progress(factor=baking.progress.fraction, text=baking.status())
            row.operator("prelight.stop", text="", icon="X")
        else:
            row.operator("prelight.bake", icon="LIGHT_SUN")
        shown = view.current(context.scene)
        active = "OFF" if shown is None else "LIGHT" if shown.light_only else "LIT"
        row = layout.row(align=True)
        for mode, label, _ in VIEWS:
            row.operator("prelight.view", text=label, depress=mode == active).mode = mode
        if shown and (shown.baked.restored.light_is_outdated or shown.baked.restored.unmatched):
            layout.label(text="The bake is outdated", icon="ERROR")
        row = layout.row()
        row.operator("prelight.export", icon="EXPORT")
        row.operator("prelight.clear", icon="TRASH")


class PRELIGHT_PT_object(_Section, bpy.types.Panel):
    bl_label = "Object"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.object is not None and context.object.type != "CAMERA"

    def draw(self, context: bpy.types.Context) -> None:
        active = context.object
        self.layout.label(text=active.name, icon="OBJECT_DATA", translate=False)
        if active.type == "LIGHT":
            _properties(self.layout, active.data, "mode")
        else:
            _properties(self.layout, active, "role", "side", "texel_scale")


class PRELIGHT_PT_collection(_Section, bpy.types.Panel):
    bl_label = "Collection"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.collection not in (None, context.scene.collection)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.label(text=context.collection.name, icon="OUTLINER_COLLECTION", translate=False)
        _properties(self.layout, context.collection, "role", "texel_scale")


class PRELIGHT_PT_more(_Section, bpy.types.Panel):
    bl_label, bl_options = "More Settings", {"DEFAULT_CLOSED"}

    def draw(self, context: bpy.types.Context) -> None:
        _properties(
            self.layout, context.scene, *(f.name for f in SCENE_SETTINGS if f.name not in MAIN_SETTINGS)
        )


class PRELIGHT_PT_report(_Section, bpy.types.Panel):
    bl_label = "Last Bake"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return has_bake(context.scene)

    def draw(self, context: bpy.types.Context) -> None:
        try:
            report = read_report(context.scene)
        except PrelightError as error:
            _paragraph(self.layout, context, str(error))
            return
        units = context.scene.unit_settings
        size = bpy.utils.units.to_string(
            units.system, "LENGTH", report.texel_size * units.scale_length, precision=2
        )
        _paragraph(self.layout, context, f"{report} Texel size: {size}.")
        for problem in report.problems[:MAX_PROBLEMS_SHOWN]:
            box = self.layout.box()
            box.label(text=problem.subject, icon="ERROR", translate=False)
            _paragraph(box, context, f"{problem.cause} {problem.remedy}")
        if (rest := len(report.problems) - MAX_PROBLEMS_SHOWN) > 0:
            _paragraph(self.layout, context, f"{rest} more problems are in the export's report.json.")


def _properties(layout: bpy.types.UILayout, owner: bpy.types.ID, *names: str) -> bpy.types.UILayout:
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    for name in names:
        column.prop(to_edit(owner), name)
    return column


def _paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str) -> None:
    """Blender's labels do not wrap."""
    width = context.region.width / context.preferences.system.ui_scale - MARGIN
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(10, int(width / CHARACTER_WIDTH))):
        column.label(text=line, translate=False)


CLASSES = (PRELIGHT_PT_main, PRELIGHT_PT_object, PRELIGHT_PT_collection, PRELIGHT_PT_more, PRELIGHT_PT_report)
