"""The switch, the menu and the options of the viewport's views."""

from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, PointerProperty

from ..viewport import view
from ..viewport.style import DETAILS, MODES, PROBES, Style
from .widgets import NeedsBake, Outcome, form, reporting

VIEWS = (("OFF", "Off", "Show Blender's own shading"), *MODES)
_AT_HAND = {"OFF": "Off", "LIT": "Lit", "LIGHT": "Light"}


class PRELIGHT_OT_view(bpy.types.Operator):
    bl_idname, bl_label, bl_options = "prelight.view", "View Bake", {"INTERNAL"}
    mode: EnumProperty(name="View", items=VIEWS)  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return NeedsBake.poll(context) or view.current(context.scene) is not None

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


class PRELIGHT_OT_refresh_view(NeedsBake, bpy.types.Operator):
    """Read the scene's materials and objects anew for the view"""

    bl_idname, bl_label, bl_options = "prelight.refresh_view", "Refresh", {"INTERNAL"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            view.reload(context)
            return {"FINISHED"}
        return {"CANCELLED"}


def _of_style(name: str, label: str, about: str, items: Any = None) -> Any:
    """A property that keeps nothing, but reads and writes the style of the view."""
    values = [item[0] for item in items] if items else [False, True]

    def read(_: Any) -> int:
        shown = view.current(bpy.context.scene)
        return values.index(getattr(shown.style if shown else Style(), name))

    def write(_: Any, index: int) -> None:
        if view.current(bpy.context.scene):
            view.show(bpy.context, **{name: values[index]})

    shared = {"name": label, "description": about, "get": read, "set": write}
    return EnumProperty(items=items, **shared) if items else BoolProperty(**shared)


class PrelightView(bpy.types.PropertyGroup):
    __annotations__ = {
        name: _of_style(name, *rest)
        for name, *rest in (
            ("detail", "Detail", "How normal and bump maps are lit", DETAILS),
            ("probes", "Probes", "What lights the objects that move", PROBES),
            ("highlight", "Highlights", "Show the sun's highlight and the reflection probes"),
            ("marks_outdated", "Mark Outdated", "Mark what has changed since the bake"),
        )
    }


class PRELIGHT_PT_views(bpy.types.Panel):
    """More views, and their options"""

    bl_space_type, bl_region_type, bl_label, bl_ui_units_x = "VIEW_3D", "HEADER", "Views", 13

    def draw(self, context: bpy.types.Context) -> None:
        shown = view.current(context.scene)
        grid = self.layout.grid_flow(columns=2, even_columns=True, align=True)
        for mode, label, _ in VIEWS:
            is_on = mode == (shown.style.mode if shown else "OFF")
            grid.operator("prelight.view", text=label, depress=is_on).mode = mode
        self.layout.separator()
        options = form(self.layout)
        options.enabled = shown is not None
        for name in PrelightView.__annotations__:
            options.prop(context.window_manager.prelight_view, name)
        options.operator("prelight.refresh_view", icon="FILE_REFRESH")


def draw_views(layout: bpy.types.UILayout, context: bpy.types.Context) -> None:
    shown = view.current(context.scene)
    active = shown.style.mode if shown else "OFF"
    split = layout.split(factor=0.68, align=True)
    row = split.row(align=True)
    for mode, label in _AT_HAND.items():
        row.operator("prelight.view", text=label, depress=mode == active).mode = mode
    split.popover("PRELIGHT_PT_views", text="More")
    if active not in _AT_HAND:
        layout.label(text=next(label for mode, label, _ in MODES if mode == active), icon="HIDE_OFF")


CLASSES = (PRELIGHT_OT_view, PRELIGHT_OT_refresh_view, PrelightView, PRELIGHT_PT_views)


def register() -> None:
    bpy.types.WindowManager.prelight_view = PointerProperty(type=PrelightView)


def unregister() -> None:
    del bpy.types.WindowManager.prelight_view
