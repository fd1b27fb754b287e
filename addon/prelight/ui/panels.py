"""3D Viewport > Sidebar > Prelight."""

import bpy

from ..core.errors import PrelightError
from ..core.settings import SCENE_SETTINGS
from ..output.record import has_bake, read_report
from ..viewport import view
from .operators import VIEWS, PRELIGHT_OT_bake
from .widgets import Section, Sidebar, draw_properties, draw_settings, paragraph

ORDER = {"Lightmaps": 30, "Art Direction": 40, "Advanced": 90}
MAX_PROBLEMS_SHOWN = 20


class PRELIGHT_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "Prelight"

    def draw(self, context: bpy.types.Context) -> None:
        layout, baking = self.layout, PRELIGHT_OT_bake.running
        draw_settings(layout, context.scene, "").enabled = baking is None
        row = layout.row(align=True)
        row.scale_y = 1.5
        if baking:
            row.progress(factor=baking.progress.fraction, text=baking.status())
            row.operator("prelight.stop", text="", icon="X")
        else:
            row.operator("prelight.bake", icon="LIGHT_SUN")
        shown = view.current(context.scene)
        active = "OFF" if shown is None else shown.style.mode
        row = layout.row(align=True)
        for mode, label, _ in VIEWS:
            row.operator("prelight.view", text=label, depress=mode == active).mode = mode
        if shown and shown.is_outdated:
            layout.label(text="The bake is outdated", icon="ERROR")
        row = layout.row()
        row.operator("prelight.export", icon="EXPORT")
        row.operator("prelight.clear", icon="TRASH")


class PRELIGHT_PT_object(Section, bpy.types.Panel):
    bl_label = "Object"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.object is not None and context.object.type != "CAMERA"

    def draw(self, context: bpy.types.Context) -> None:
        active = context.object
        self.layout.label(text=active.name, icon="OBJECT_DATA", translate=False)
        if active.type == "LIGHT":
            draw_properties(self.layout, active.data)
        else:
            draw_properties(self.layout, active)


class PRELIGHT_PT_collection(Section, bpy.types.Panel):
    bl_label = "Collection"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.collection not in (None, context.scene.collection)

    def draw(self, context: bpy.types.Context) -> None:
        self.layout.label(text=context.collection.name, icon="OUTLINER_COLLECTION", translate=False)
        draw_properties(self.layout, context.collection)


class PRELIGHT_PT_report(Section, bpy.types.Panel):
    bl_label = "Last Bake"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return has_bake(context.scene)

    def draw(self, context: bpy.types.Context) -> None:
        try:
            report = read_report(context.scene)
        except PrelightError as error:
            paragraph(self.layout, context, str(error))
            return
        units = context.scene.unit_settings
        size = bpy.utils.units.to_string(
            units.system, "LENGTH", report.texel_size * units.scale_length, precision=2
        )
        paragraph(self.layout, context, f"{report} Texel size: {size}.")
        for problem in report.problems[:MAX_PROBLEMS_SHOWN]:
            box = self.layout.box()
            box.label(text=problem.subject, icon="ERROR", translate=False)
            paragraph(box, context, f"{problem.cause} {problem.remedy}")
        if (rest := len(report.problems) - MAX_PROBLEMS_SHOWN) > 0:
            paragraph(self.layout, context, f"{rest} more problems are in the export's report.json.")


def settings_panels(taken: set[str]) -> list[type]:
    """A panel for each section of the settings whose label no other panel has."""
    labels = dict.fromkeys(declared.metadata["about"].section for declared in SCENE_SETTINGS)
    return [
        type(
            f"PRELIGHT_PT_{label.lower().replace(' ', '_')}",
            (Section, bpy.types.Panel),
            {"bl_label": label, "bl_order": ORDER.get(label, Section.bl_order)},
        )
        for label in labels
        if label and label not in taken
    ]


CLASSES = (PRELIGHT_PT_main, PRELIGHT_PT_object, PRELIGHT_PT_collection, PRELIGHT_PT_report)
