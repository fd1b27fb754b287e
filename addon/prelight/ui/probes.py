"""The panel Probes: the light field's overlay, and the volumes that steer probes."""

from dataclasses import fields
from functools import partial
from typing import Any

import bpy
import numpy as np
from bpy.props import BoolProperty, EnumProperty, FloatProperty, PointerProperty

from ..core.boxes import upright_boxes
from ..core.hemispheres import hemispheres_of
from ..output import probes
from ..output.record import has_bake
from ..sync.volume_properties import KINDS
from ..sync.volumes import kind_of, read_volume, volume_objects
from ..viewport import probes as painting
from ..viewport import view
from .widgets import (
    NeedsBake,
    Outcome,
    Section,
    Sidebar,
    counted,
    draw_properties,
    form,
    paragraph,
    redraw,
    reporting,
)

NEW_HALF_SIZE = np.array([2.0, 2.0, 1.5])
_ICONS = {"field": "LIGHTPROBE_VOLUME", "hemisphere": "LIGHT_HEMI", "reflection": "LIGHTPROBE_SPHERE"}
_PROPERTIES = {
    "field": ("volume_spacing",),
    "hemisphere": ("sky_colour", "ground_colour", "volume_blend", "sky_axis"),
    "reflection": ("eye_offset",),
}
_BALLS = (
    ("OFF", "Off", "Show no probes"),
    ("FIELD", "Field", "Show the light field's probes, each lit by its harmonics"),
    ("CUBES", "Cubes", "Show the regular grid of ambient cubes"),
)
_painter = painting.ProbePainter()


def _select_only(context: bpy.types.Context, made: list[bpy.types.Object]) -> None:
    for each in context.selected_objects:
        each.select_set(False)
    context.view_layer.update()
    for each in made:
        # Its collection may be excluded from the view layer.
        if each.name in context.view_layer.objects:
            each.select_set(True)
            context.view_layer.objects.active = each


class PRELIGHT_OT_add_volume(bpy.types.Operator):
    bl_idname, bl_label, bl_options = "prelight.add_volume", "Add Volume", {"UNDO", "INTERNAL"}
    kind: EnumProperty(name="Kind", items=KINDS[1:])  # type: ignore[valid-type]

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return bool(context.mode == "OBJECT" and context.scene.is_editable)

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        return next(
            f"Add a {label.lower()}. {text}" for kind, label, text in KINDS if kind == properties.kind
        )

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            scene = context.scene
            centre = np.add(scene.cursor.location, (0, 0, NEW_HALF_SIZE[2]))
            box = upright_boxes(centre - NEW_HALF_SIZE, centre + NEW_HALF_SIZE)[0]
            made = probes.add_volume(scene, self.kind, box)
            _select_only(context, [made])
            if self.kind == "hemisphere" and probes.find_field(scene):
                probes.fit_hemispheres(scene, [made])
        return {"FINISHED"}


class PRELIGHT_OT_place_volumes(NeedsBake, bpy.types.Operator):
    bl_idname, bl_label, bl_options = "prelight.place_volumes", "Place in Rooms", {"UNDO", "INTERNAL"}
    kind: EnumProperty(name="Kind", items=KINDS[2:])  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: bpy.types.Context, properties: Any) -> str:
        label = next(label for kind, label, _ in KINDS if kind == properties.kind)
        return f"Add a {label.lower()} to each room and open area that has none"

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            place = probes.place_hemispheres if self.kind == "hemisphere" else probes.place_reflections
            made = place(context.scene)
            _select_only(context, made)
            self.report({"INFO"}, f"Added {counted(len(made), 'volume')}" if made else "Every room has one")
            return {"FINISHED"}
        return {"CANCELLED"}


class PRELIGHT_OT_fit_hemispheres(NeedsBake, bpy.types.Operator):
    """Set the colours and the axis of the selected hemisphere lights from the baked light"""

    bl_idname, bl_label, bl_options = "prelight.fit_hemispheres", "Fit to Bake", {"UNDO"}

    def execute(self, context: bpy.types.Context) -> Outcome:
        with reporting(self, context):
            chosen = filter(None, {context.object, *context.selected_objects})
            probes.fit_hemispheres(context.scene, [each for each in chosen if kind_of(each) == "hemisphere"])
            return {"FINISHED"}
        return {"CANCELLED"}


def _show(_: Any, context: bpy.types.Context) -> None:
    """Probes are drawn among the baked surfaces."""
    if has_bake(context.scene) and not view.current(context.scene):
        view.show(context)
    redraw(context, "WINDOW")


def _option(kind: Any, name: str, label: str, tooltip: str, **more: Any) -> tuple[str, Any]:
    return name, kind(
        name=label, description=tooltip, default=getattr(painting.Overlay, name), update=_show, **more
    )


class PrelightOverlay(bpy.types.PropertyGroup):
    __annotations__ = dict(
        [
            _option(EnumProperty, "balls", "Show", "Which probes to show as lit balls", items=_BALLS),
            _option(BoolProperty, "cells", "Cells", "Outline the light field's cells"),
            _option(
                BoolProperty,
                "marks_buried",
                "Mark Buried",
                "Ring the probes that were moved out of a wall in orange, and those filled in in red",
            ),
            _option(
                BoolProperty, "volumes", "Volumes", "Show a ball in each hemisphere and reflection probe"
            ),
            _option(FloatProperty, "scale", "Size", "Scales the balls", min=0.01, max=100, soft_max=4),
            _option(
                EnumProperty,
                "slice_axis",
                "Slice",
                "Show only a slice across this axis",
                items=[(axis, axis.title(), "") for axis in ("OFF", "X", "Y", "Z")],
            ),
            _option(FloatProperty, "slice_place", "At", "Where the slice is", unit="LENGTH"),
            _option(FloatProperty, "slice_width", "Width", "How thick the slice is", min=0, unit="LENGTH"),
            _option(
                FloatProperty,
                "range",
                "Range",
                "Show only so far from the eye; 0 is endless",
                min=0,
                unit="LENGTH",
            ),
        ]
    )


class PRELIGHT_PT_probes(Section, bpy.types.Panel):
    bl_label = "Probes"

    def draw(self, context: bpy.types.Context) -> None:
        super().draw(context)
        layout, overlay = self.layout, context.window_manager.prelight_probes
        row = layout.row()
        row.enabled = has_bake(context.scene)
        row.operator("prelight.bake", text="Bake Probes").only_probes = True
        layout.row().prop(overlay, "balls", expand=True)
        column = form(layout)
        column.prop(overlay, "cells")
        column.prop(overlay, "volumes")
        if overlay.balls != "OFF" or overlay.cells:
            sliced = ("slice_place", "slice_width") * (overlay.slice_axis != "OFF")
            for name in ("marks_buried", "scale", "range", "slice_axis", *sliced):
                column.prop(overlay, name)
            if (shown := view.current(context.scene)) and not (shown.is_loading or shown.light.probes):
                paragraph(layout, context, "This bake has no probes. Set a spacing, and bake them.")


class PRELIGHT_PT_volumes(Sidebar, bpy.types.Panel):
    bl_label, bl_parent_id = "Volumes", "PRELIGHT_PT_probes"

    def draw(self, context: bpy.types.Context) -> None:
        layout, active = self.layout, context.object
        column = layout.column(align=True)
        for kind, label, _ in KINDS[1:]:
            row = column.row(align=True)
            row.operator("prelight.add_volume", text=label, icon=_ICONS[kind]).kind = kind
            if kind != "field":
                row.operator("prelight.place_volumes", text="", icon="AUTO").kind = kind
        if active and (kind := kind_of(active)) != "none":
            layout.label(text=active.name, icon=_ICONS[kind], translate=False)
            draw_properties(layout, active, *_PROPERTIES[kind])
            if kind == "hemisphere":
                layout.operator("prelight.fit_hemispheres")
                follows = probes.follows_the_bake(active)
                paragraph(
                    layout, context, "Each bake fits it anew." if follows else "A bake keeps these colours."
                )


def _draw_overlay(context: bpy.types.Context, shown: view.View) -> None:
    options, light = context.window_manager.prelight_probes, shown.light
    overlay = painting.Overlay(*(getattr(options, declared.name) for declared in fields(painting.Overlay)))
    has_field = light.probes and (overlay.cells or overlay.balls != "OFF")
    has_volumes = overlay.volumes and (light.hemispheres or light.reflections)
    if context.space_data.overlay.show_overlays and (has_field or has_volumes):
        exposure = context.scene.view_settings.exposure
        shown.lay_over(context, partial(_painter.draw, light=light, overlay=overlay, exposure=exposure))


@bpy.app.handlers.persistent  # type: ignore[untyped-decorator]
def _follow_hemispheres(scene: bpy.types.Scene, depsgraph: bpy.types.Depsgraph) -> None:
    """They need no bake, so the view shows them as they are dragged."""
    if depsgraph.mode != "VIEWPORT" or not (shown := view.current(scene)):
        return
    edited = (update.id.original for update in depsgraph.updates if isinstance(update.id, bpy.types.Object))
    if depsgraph.id_type_updated("COLLECTION") or any(kind_of(each) != "none" for each in edited):
        hemispheres = hemispheres_of(filter(None, map(read_volume, volume_objects(scene))))
        if hemispheres or shown.light.hemispheres:
            view.update(scene, hemispheres=hemispheres)


CLASSES = (
    PRELIGHT_OT_add_volume,
    PRELIGHT_OT_place_volumes,
    PRELIGHT_OT_fit_hemispheres,
    PrelightOverlay,
    PRELIGHT_PT_probes,
    PRELIGHT_PT_volumes,
)
_HANDLERS = (bpy.app.handlers.depsgraph_update_post, bpy.app.handlers.frame_change_post)


def register() -> None:
    bpy.types.WindowManager.prelight_probes = PointerProperty(type=PrelightOverlay)
    view.overlays.append(_draw_overlay)
    for handlers in _HANDLERS:
        handlers.append(_follow_hemispheres)


def unregister() -> None:
    for handlers in _HANDLERS:
        handlers.remove(_follow_hemispheres)
    view.overlays.remove(_draw_overlay)
    _painter.release()
    del bpy.types.WindowManager.prelight_probes
