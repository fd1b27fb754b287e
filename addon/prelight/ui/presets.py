"""Settings for a purpose: some built in, and the artist's own through Blender's presets."""

from typing import Any

import bpy
from bl_operators.presets import AddPresetBase
from bl_ui.utils import PresetPanel

from ..core.settings import SCENE_SETTINGS, Settings
from ..sync.properties import to_edit
from .widgets import Outcome

PRESETS: dict[str, tuple[str, dict[str, Any]]] = {
    "Default": ("Flat lightmaps that suit most levels", {}),
    "Quick Look": ("A rough bake, for placing lamps", {"quality": "draft", "bounces": 2}),
    "Mobile": ("One flat page of 1024 texels", {"quality": "final", "page_size": 1024, "fit_pages": 1}),
    "Desktop": ("Directional lightmaps, for normal maps", {"quality": "final", "directional": True}),
    "Live Sun": (
        "Directional lightmaps and the sun's shadow, for a game that draws the sun's light itself",
        {"quality": "final", "directional": True, "sun_mask": True},
    ),
}
# A built-in preset sets these, and leaves the density and the art direction to the level.
_SET = {name for _, values in PRESETS.values() for name in values}


class PRELIGHT_OT_preset(bpy.types.Operator):
    bl_idname, bl_label, bl_options = "prelight.preset", "Use Preset", {"UNDO", "INTERNAL"}
    preset: bpy.props.EnumProperty(  # type: ignore[valid-type]
        name="Preset", items=[(name, name, about) for name, (about, _) in PRESETS.items()]
    )

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return PRESETS[properties.preset][0]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.scene.is_editable)

    def execute(self, context: bpy.types.Context) -> Outcome:
        settings = Settings(**PRESETS[self.preset][1])
        for name in _SET:
            setattr(to_edit(context.scene), name, getattr(settings, name))
        return {"FINISHED"}


class PRELIGHT_PT_presets(PresetPanel, bpy.types.Panel):
    bl_label = "Bake Presets"
    preset_subdir, preset_operator = "prelight", "script.execute_preset"
    preset_add_operator = "prelight.add_preset"

    def draw(self, context: bpy.types.Context) -> None:
        column = self.layout.column(align=True)
        column.emboss = "PULLDOWN_MENU"
        for name in PRESETS:
            column.operator("prelight.preset", text=name).preset = name
        self.layout.separator(type="LINE")
        super().draw(context)


class PRELIGHT_OT_add_preset(AddPresetBase, bpy.types.Operator):
    """Keep the bake's settings as a preset, or remove one"""

    bl_idname, bl_label = "prelight.add_preset", "Add Bake Preset"
    preset_menu, preset_subdir = "PRELIGHT_PT_presets", "prelight"
    preset_defines = ("settings = bpy.context.scene.prelight",)
    preset_values = tuple(f"settings.{declared.name}" for declared in SCENE_SETTINGS)


CLASSES = (PRELIGHT_OT_preset, PRELIGHT_PT_presets, PRELIGHT_OT_add_preset)
