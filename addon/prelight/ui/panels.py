"""3D Viewport > Sidebar > Prelight: its first panel, the report, and the panels that only hold settings."""

import bpy

from ..core.errors import PrelightError
from ..core.settings import SCENE_SETTINGS
from ..output.outdated import changes
from ..output.record import has_bake, read_report
from .background import draw_progress
from .bake import PRELIGHT_OT_bake
from .presets import PRELIGHT_PT_presets
from .problems import draw_problems
from .views import draw_views
from .widgets import Section, Sidebar, draw_facts, draw_settings, duration, page_facts, paragraph

ORDER = {"Lightmaps": 30, "Art Direction": 40, "Advanced": 90}
MOST_CHANGES_NAMED = 3


class PRELIGHT_PT_main(Sidebar, bpy.types.Panel):
    bl_label = "Bake"

    def draw_header_preset(self, context: bpy.types.Context) -> None:
        PRELIGHT_PT_presets.draw_panel_header(self.layout)

    def draw(self, context: bpy.types.Context) -> None:
        layout, baking = self.layout, PRELIGHT_OT_bake.running()
        draw_settings(layout, context.scene, "")
        row = layout.row()
        row.scale_y = 1.5
        if baking:
            draw_progress(row, baking)
        else:
            row.operator("prelight.bake", icon="LIGHT_SUN")
        draw_views(layout, context)
        if not baking and has_bake(context.scene):
            try:
                _draw_changes(layout, context)
            except PrelightError as error:
                paragraph(layout, context, str(error))
        layout.operator("prelight.use_baked_light", icon="RENDER_STILL")
        row = layout.row()
        row.operator("prelight.export", icon="EXPORT")
        row.operator("prelight.clear", icon="TRASH")


def _draw_changes(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    if names := changes(context.scene):
        box, rest = layout.box().column(), len(names) - MOST_CHANGES_NAMED
        box.label(text="The bake is outdated", icon="ERROR")
        named = ", ".join(names[:MOST_CHANGES_NAMED])
        paragraph(box, context, f"Changed: {named}{f' and {rest:,} more' * (rest > 0)}")


class PRELIGHT_PT_report(Section, bpy.types.Panel):
    bl_label, bl_order = "Last Bake", 15

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return has_bake(context.scene)

    def draw(self, context: bpy.types.Context) -> None:
        try:
            report = read_report(context.scene)
        except PrelightError as error:
            paragraph(self.layout, context, str(error))
            return
        facts = page_facts(context.scene, report.pages, report.texel_size)
        facts |= {"Texels": f"{report.texels:,}", "Time": duration(sum(report.seconds.values()))}
        draw_facts(self.layout, facts)
        draw_problems(self.layout, context, report.problems, "bake")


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


CLASSES = (PRELIGHT_PT_main, PRELIGHT_PT_report)
