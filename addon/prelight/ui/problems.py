"""A list of problems, in which a click selects the offender."""

import re
from collections.abc import Sequence

import bpy

from ..core.errors import PrelightError, Problem
from .widgets import Outcome, paragraph, reporting

MOST_SHOWN = 8  # at a time
_USED_BY_OBJECTS = ("meshes", "lights", "materials", "images", "node_groups", "libraries")
_firsts: dict[str, int] = {}  # of each list, the first problem on view


def offenders(scene: bpy.types.Scene, subject: str) -> list[bpy.types.Object]:
    """The object of this name; else the users of such a material, image or mesh; else the instancer."""
    objects = {each.name_full: each for each in scene.objects}
    if subject in objects:
        return [objects[subject]]
    named = (each for kind in _USED_BY_OBJECTS for each in getattr(bpy.data, kind))
    reached = {each for each in named if each.name_full == subject}
    users, fresh = bpy.data.user_map() if reached else {}, set(reached)
    while fresh:
        # An object in the scene is the end. One outside it may be instanced.
        onward = (each for each in fresh if objects.get(each.name_full) != each and each.id_type != "SCENE")
        fresh = {user for each in onward for user in users.get(each, ())} - reached
        reached |= fresh
    # A copy is named "instancer/member#number", and any name may hold those signs itself.
    stems = [subject[: found.start()] for found in re.finditer("[/#]", subject)]
    instancers = [objects[stem] for stem in stems if stem in objects]
    return [each for each in objects.values() if each in reached] or instancers[-1:]


class PRELIGHT_OT_select(bpy.types.Operator):
    """Select the objects that have this problem"""

    bl_idname, bl_label, bl_options = "prelight.select", "Select Offender", {"UNDO", "INTERNAL"}
    subject: bpy.props.StringProperty(name="Name")  # type: ignore[valid-type]

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            found = offenders(context.scene, self.subject)
            shown = [each for each in found if each.visible_get() and not each.hide_select]
            if not shown:
                why = "is hidden or locked. Look for it in the Outliner" if found else "names no object here"
                raise PrelightError(f'"{self.subject}" {why}.')
            if context.mode != "OBJECT":
                bpy.ops.object.mode_set(mode="OBJECT")
            for each in context.selected_objects:
                each.select_set(False)
            for each in shown:
                each.select_set(True)
            context.view_layer.objects.active = shown[0]
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_OT_turn_page(bpy.types.Operator):
    """Show other problems"""

    bl_idname, bl_label, bl_options = "prelight.turn_page", "More Problems", {"INTERNAL"}
    key: bpy.props.StringProperty()  # type: ignore[valid-type]
    first: bpy.props.IntProperty()  # type: ignore[valid-type]

    def execute(self, context: bpy.types.Context) -> Outcome:
        _firsts[self.key] = self.first
        return {"FINISHED"}


def draw_problems(
    layout: bpy.types.UILayout, context: bpy.types.Context, problems: Sequence[Problem], key: str
) -> None:
    """`key` tells this list from others."""
    first = _firsts.get(key, 0) if _firsts.get(key, 0) < len(problems) else 0
    if len(problems) > MOST_SHOWN:
        row = layout.row(align=True)
        row.label(text=f"{first + 1} to {min(first + MOST_SHOWN, len(problems))} of {len(problems):,}")
        for icon, to in (("TRIA_LEFT", first - MOST_SHOWN), ("TRIA_RIGHT", first + MOST_SHOWN)):
            cell = row.row(align=True)
            cell.enabled = 0 <= to < len(problems)
            button = cell.operator("prelight.turn_page", text="", icon=icon)
            button.key, button.first = key, to
    for problem in problems[first : first + MOST_SHOWN]:
        box, name = layout.box().column(), problem.subject
        if name == context.scene.name and name not in bpy.data.objects:
            box.label(text=name, icon="ERROR", translate=False)
        else:
            box.operator("prelight.select", text=name, icon="ERROR", translate=False).subject = name
        paragraph(box, context, f"{problem.cause} {problem.remedy}")


CLASSES = (PRELIGHT_OT_select, PRELIGHT_OT_turn_page)
