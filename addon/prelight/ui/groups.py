"""The panel Light Groups: which group a lamp is in, and each group's switch, dimmer and tint."""

import bpy

from ..output.record import read_groups
from ..sync import gains
from .widgets import Section, form, paragraph


class PRELIGHT_PT_light_groups(Section, bpy.types.Panel):
    bl_label, bl_order = "Light Groups", 45

    def draw(self, context: bpy.types.Context) -> None:
        layout, scene, active = self.layout, context.scene, context.object
        baked = read_groups(scene)
        for control in gains.controls(scene):
            _draw_control(layout, control, control.name in baked)
        if any(control.name not in baked for control in gains.controls(scene)):
            paragraph(layout, context, "A greyed group has no light in this bake. Give it a lamp, and bake.")
        elif not baked:
            paragraph(layout, context, "Name a group for a lamp, a glowing object or the world, and bake.")
        layout.separator()
        column = form(layout)
        for member in (active if active and active.type != "CAMERA" else None, scene.world):
            if member:
                options = {"text": member.name, "translate": False, "icon": "LIGHT"}
                column.prop_search(
                    member, "lightgroup", scene, gains.NAME, results_are_suggestions=True, **options
                )
        super().draw(context)


def _draw_control(layout: bpy.types.UILayout, control: gains.PrelightGroup, is_baked: bool) -> None:
    row = layout.row(align=True)
    row.active = is_baked
    row.prop(control, "is_on", text="", icon="OUTLINER_OB_LIGHT" if control.is_on else "LIGHT")
    rest = row.split(factor=0.8, align=True)
    rest.active = control.is_on
    rest.prop(control, "strength", text=control.name, translate=False, slider=True)
    rest.prop(control, "tint", text="")


CLASSES = (PRELIGHT_PT_light_groups,)
