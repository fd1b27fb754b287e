"""The panel Light Sets, and the button that makes renders show the baked light."""

from itertools import count
from typing import ClassVar

import bpy
from bpy.props import BoolProperty, StringProperty

from .. import api
from ..core.errors import PrelightError
from ..output import baked_scene
from ..output.light_sets import LightSets
from ..output.record import has_bake
from ..viewport import view
from .bake import PRELIGHT_OT_bake
from .widgets import Outcome, Section, Sidebar, paragraph, reporting


class _OnSets:
    bl_options: ClassVar = {"UNDO", "INTERNAL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return PRELIGHT_OT_bake.running() is None

    def change(self, sets: LightSets) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            self.change(api.light_sets(scene=context.scene))
            if not has_bake(context.scene):
                view.hide()
            elif view.current(context.scene):
                view.reload(context)
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_OT_add_light_set(_OnSets, bpy.types.Operator):
    """Add a light set that starts as the scene is lit now. Then change its lamps and world, and bake"""

    bl_idname, bl_label, bl_property = "prelight.add_light_set", "Add Light Set", "name"
    name: StringProperty(name="Name", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        taken = LightSets(context.scene).names
        self.name = next(name for k in count(len(taken) + 1) if (name := f"Set {k}") not in taken)
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Add"))

    def change(self, sets: LightSets) -> None:
        sets.add(self.name)


class PRELIGHT_OT_switch_light_set(_OnSets, bpy.types.Operator):
    """Bring back this set's bake, lamps and world"""

    bl_idname, bl_label = "prelight.switch_light_set", "Switch Light Set"
    name: StringProperty(name="Name")  # type: ignore[valid-type]

    def change(self, sets: LightSets) -> None:
        sets.switch(self.name)


class PRELIGHT_OT_rename_light_set(_OnSets, bpy.types.Operator):
    """Rename the active light set"""

    bl_idname, bl_label, bl_property = "prelight.rename_light_set", "Rename Light Set", "name"
    name: StringProperty(name="Name", options={"SKIP_SAVE"})  # type: ignore[valid-type]

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> Outcome:
        self.name = LightSets(context.scene).active or ""
        return set(context.window_manager.invoke_props_dialog(self, confirm_text="Rename"))

    def change(self, sets: LightSets) -> None:
        sets.rename(sets.active or "", self.name)


class PRELIGHT_OT_remove_light_set(_OnSets, bpy.types.Operator):
    """Remove the active light set and its bake"""

    bl_idname, bl_label = "prelight.remove_light_set", "Remove Light Set"

    def change(self, sets: LightSets) -> None:
        sets.remove(sets.active or "")


class PRELIGHT_PT_light_sets(Section, bpy.types.Panel):
    bl_label, bl_order = "Light Sets", 44

    def draw(self, context: bpy.types.Context) -> None:
        layout = self.layout
        try:
            sets = LightSets(context.scene)
        except PrelightError as error:
            paragraph(layout, context, str(error))
            return
        if not sets.names:
            layout.operator("prelight.add_light_set", icon="ADD")
            return
        row = layout.row()
        names, tools = row.column(align=True), row.column(align=True)
        for name in sets.names:
            text = name if sets.is_baked(name) else f"{name} (not baked)"
            shown = {"text": text, "translate": False, "depress": name == sets.active}
            names.operator("prelight.switch_light_set", **shown).name = name
        for action, icon in (("add", "ADD"), ("remove", "REMOVE"), ("rename", "GREASEPENCIL")):
            tools.operator(f"prelight.{action}_light_set", text="", icon=icon)


class PRELIGHT_OT_use_baked_light(bpy.types.Operator):
    """Switch to a scene in which EEVEE and Cycles render the baked light, or back. Yours is not changed"""

    bl_idname, bl_label, bl_options = "prelight.use_baked_light", "Use in Renders", {"UNDO"}
    on: BoolProperty(name="On", default=True, options={"SKIP_SAVE"})  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return has_bake(baked_scene.source_of(context.scene))

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            api.use_baked_light(self.on, scene=context.scene)
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_PT_baked_scene(Sidebar, bpy.types.Panel):
    bl_label = "Baked Light"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return baked_scene.is_stand_in(context.scene)

    def draw(self, context: bpy.types.Context) -> None:
        source = baked_scene.source_of(context.scene).name
        text = f'This scene renders the baked light of "{source}". Going back deletes it.'
        paragraph(self.layout, context, text)
        self.layout.operator("render.render", text="Render Image", icon="RENDER_STILL")
        self.layout.operator("prelight.use_baked_light", text="Back to Editing", icon="LOOP_BACK").on = False


CLASSES = (
    PRELIGHT_OT_add_light_set,
    PRELIGHT_OT_switch_light_set,
    PRELIGHT_OT_rename_light_set,
    PRELIGHT_OT_remove_light_set,
    PRELIGHT_OT_use_baked_light,
    PRELIGHT_PT_light_sets,
    PRELIGHT_PT_baked_scene,
)
