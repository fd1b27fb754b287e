"""The panel Game View: the camera's effects, the active material's options, and exposure boxes."""

from collections.abc import Iterable
from typing import Any

import bpy

from ..output.record import has_bake
from ..sync.game import is_exposure_box, is_game_on
from ..viewport import view
from .widgets import NeedsBake, Outcome, Sidebar, form, reporting

CAMERA = ("exposure", "adapts", "tone_curve", "bloom", "star", "blur", "storage")
BOX = ("stops", "blend")
MATERIAL = ("kind", "half_lambert", "camera_light")
_BLENDED = ("blend_size", "blend_opacity", "softness", "edge_fade")
# What is shown under a setting, by its value; True stands for any but 0 and "off".
FOLLOWERS: dict[str, dict[Any, tuple[str, ...]]] = {
    "adapts": {True: ("middle_grey", "adapt_range", "adapt_seconds")},
    "tone_curve": {"reinhard": ("white",)},
    "bloom": {True: ("bloom_threshold", "bloom_spread")},
    "star": {True: ("star_threshold", "star_points", "star_length", "star_angle")},
    "blur": {True: ("focus_distance", "focus_range")},
    "storage": {"rgbm": ("rgbm_range", "marks_loss"), True: ("marks_loss",)},
    "kind": {
        "fur": ("fur_layers", "fur_length", "fur_density", "dark_roots", "comb"),
        "water": ("ripples", "ripple_size", "clarity"),
        "translucent": _BLENDED,
        "additive": _BLENDED,
    },
}


def _draw_settings(layout: bpy.types.UILayout, holder: bpy.types.ID, names: Iterable[str]) -> None:
    values, whole = holder.prelight_game, form(layout)
    for name in names:
        value, followers = getattr(values, name), FOLLOWERS.get(name, {})
        shown = () if value in (0, "off") else followers.get(value, followers.get(True, ()))
        for each in (name, *shown):
            whole.prop(values, each)
        if shown:
            whole.separator()


class PRELIGHT_OT_game_view(NeedsBake, bpy.types.Operator):
    """Show the bake as the game's camera will, or as plain light again"""

    bl_idname, bl_label, bl_options = "prelight.game_view", "Game View", {"UNDO", "INTERNAL"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            context.scene.prelight_game.is_on = not _is_shown(context.scene)
            view.show(context, mode="LIT")
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_OT_add_exposure_box(bpy.types.Operator):
    """Add a box at the 3D cursor, in which the exposure is corrected"""

    bl_idname, bl_label, bl_options = "prelight.add_exposure_box", "Add Exposure Box", {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.mode == "OBJECT" and context.scene.is_editable)

    def execute(self, context: bpy.types.Context) -> Outcome:
        bpy.ops.object.empty_add(type="CUBE", radius=2)
        context.object.name, context.object.prelight_game.is_box = "Exposure Box", True
        return {"FINISHED"}


def _is_shown(scene: bpy.types.Scene) -> bool:
    shown = view.current(scene)
    return bool(shown and shown.style.mode == "LIT" and is_game_on(scene))


class PRELIGHT_PT_game(Sidebar, bpy.types.Panel):
    bl_label, bl_options, bl_order = "Game View", {"DEFAULT_CLOSED"}, 70

    def draw(self, context: bpy.types.Context) -> None:
        scene, layout = context.scene, self.layout
        text = "Game View" if has_bake(scene) else "Bake to See It"
        layout.operator("prelight.game_view", text=text, icon="VIEW_CAMERA", depress=_is_shown(scene))
        _draw_settings(layout, scene, CAMERA)
        layout.operator("prelight.add_exposure_box", icon="CUBE")
        if context.object and is_exposure_box(context.object):
            _draw_settings(layout, context.object, BOX)


class PRELIGHT_PT_game_material(Sidebar, bpy.types.Panel):
    bl_label, bl_parent_id = "Material", "PRELIGHT_PT_game"

    def draw(self, context: bpy.types.Context) -> None:
        if material := context.object and context.object.active_material:
            self.layout.label(text=material.name, icon="MATERIAL", translate=False)
            _draw_settings(self.layout, material, MATERIAL)
        else:
            self.layout.label(text="Select an object with a material")


CLASSES = (PRELIGHT_OT_game_view, PRELIGHT_OT_add_exposure_box, PRELIGHT_PT_game, PRELIGHT_PT_game_material)
