"""The settings of the active object, lamp and collection: in the sidebar, and in the Properties editor."""

from typing import Any

import bpy

from .. import api
from ..sync.properties import stored, to_edit
from ..sync.volumes import kind_of
from .widgets import Outcome, Section, counted, form, reporting

# The roles under which a property counts. Under Inherit, any may.
_FOR_ROLES = {
    "side": ("lightmap", "vertex"),
    "texel_scale": ("lightmap",),
    "vertex_detail": ("vertex",),
    **dict.fromkeys(("probe_height", "probe_each_vertex", "rim_light"), ("probe_lit",)),
}
_WITHOUT_SURFACE = ("CAMERA", "LIGHT", "LIGHT_PROBE", "SPEAKER", "LATTICE")


def _roles(owner: Any) -> set[str]:
    """Its own role, or else those that it may inherit."""
    own = to_edit(owner).role
    if own != "inherit" or owner.id_type != "OBJECT":
        return {"lightmap" if own == "inherit" else own}
    around = (each for each in bpy.data.collections if each.is_property_set("prelight"))
    given = (each for each in around if each.prelight.role != "inherit" and owner.name in each.all_objects)
    return {"lightmap", *(each.prelight.role for each in given)}


def _names(values: Any) -> list[str]:
    return [name for name in type(values).__annotations__ if not values.bl_rna.properties[name].is_hidden]


def _draw_roles(layout: bpy.types.UILayout, owner: Any) -> None:
    column, values, roles = form(layout), to_edit(owner), _roles(owner)
    for name in _names(values):
        # A collection's also count for members that have a role of their own.
        if owner.id_type == "COLLECTION" or roles.intersection(_FOR_ROLES.get(name, roles)):
            column.prop(values, name)


def _draw_lamp(layout: bpy.types.UILayout, lamp: bpy.types.Light, holder: bpy.types.Object | None) -> None:
    column, values = form(layout), to_edit(lamp)
    for name in _names(values):
        row = column.row()
        row.active = name == "mode" or (values.mode != "off" and (name, lamp.type) != ("range", "SUN"))
        row.prop(values, name)
    column.prop(lamp, "use_shadow", text="Shadow")
    if holder:
        column.prop(to_edit(holder), "prelight_only")


def _has_surface(candidate: bpy.types.Object | None) -> bool:
    return candidate is not None and candidate.type not in _WITHOUT_SURFACE and kind_of(candidate) == "none"


def _is_own_collection(context: bpy.types.Context) -> bool:
    return context.collection not in (None, context.scene.collection)


class PRELIGHT_OT_propose_roles(bpy.types.Operator):
    """Give the role Vertex to small or dense objects that have no role of their own, and select them"""

    bl_idname, bl_label, bl_options = "prelight.propose_roles", "Propose Roles", {"UNDO"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and not bpy.app.is_job_running("RENDER")

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            before = _with_role_vertex(context.scene)
            api.propose_roles(apply=True, scene=context.scene)
            given = _with_role_vertex(context.scene) - before
            for each in context.selectable_objects if given else ():
                each.select_set(each in given)
            self.report({"INFO"}, f"Gave the role Vertex to {counted(len(given), 'object')}.")
            return {"FINISHED"}
        return {"CANCELLED"}


def _with_role_vertex(scene: bpy.types.Scene) -> set[bpy.types.Object]:
    return {each for each in scene.objects if (own := stored(each)) and own.role == "vertex"}


class PRELIGHT_PT_active(Section, bpy.types.Panel):
    bl_label, bl_options, bl_order = "Selection", set[str](), 20

    def draw(self, context: bpy.types.Context) -> None:
        layout, active = self.layout, context.object
        if active and active.type == "LIGHT":
            layout.label(text=active.name, icon="OUTLINER_OB_LIGHT", translate=False)
            _draw_lamp(layout, active.data, active)
        elif _has_surface(active):
            layout.label(text=active.name, icon="OBJECT_DATA", translate=False)
            _draw_roles(layout, active)
        elif active and kind_of(active) != "none":
            layout.label(text="See Probes > Volumes", icon="LIGHTPROBE_VOLUME")
        else:
            layout.label(text="Select an object or a lamp")
        if _is_own_collection(context):
            layout.label(text=context.collection.name, icon="OUTLINER_COLLECTION", translate=False)
            _draw_roles(layout, context.collection)
        layout.operator("prelight.propose_roles", icon="VERTEXSEL")


class _InProperties:
    bl_space_type, bl_region_type, bl_label = "PROPERTIES", "WINDOW", "Prelight"


class PRELIGHT_PT_object(_InProperties, bpy.types.Panel):
    bl_context = "object"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _has_surface(context.object)

    def draw(self, context: bpy.types.Context) -> None:
        _draw_roles(self.layout, context.object)


class PRELIGHT_PT_lamp(_InProperties, bpy.types.Panel):
    bl_context = "data"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.light is not None

    def draw(self, context: bpy.types.Context) -> None:
        _draw_lamp(self.layout, context.light, context.object)


class PRELIGHT_PT_collection(_InProperties, bpy.types.Panel):
    bl_context = "collection"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return _is_own_collection(context)

    def draw(self, context: bpy.types.Context) -> None:
        _draw_roles(self.layout, context.collection)


CLASSES = (
    PRELIGHT_OT_propose_roles,
    PRELIGHT_PT_active,
    PRELIGHT_PT_object,
    PRELIGHT_PT_lamp,
    PRELIGHT_PT_collection,
)
