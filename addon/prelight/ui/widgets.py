"""What every panel and button is made of, so that they look and behave alike."""

import textwrap
from collections.abc import Iterator
from contextlib import contextmanager

import bpy

from ..core.errors import Cancelled, PrelightError
from ..core.settings import SCENE_SETTINGS
from ..output.baked_scene import is_stand_in
from ..output.record import has_bake
from ..sync.properties import to_edit

Outcome = set[str]
CHARACTER_WIDTH, MARGIN = 6.2, 60  # in pixels, before the interface's scale


class Sidebar:
    bl_space_type, bl_region_type, bl_category = "VIEW_3D", "UI", "Prelight"

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return not is_stand_in(context.scene)


class Section(Sidebar):
    """A folded panel of the sidebar. It shows the settings whose `section` is its label."""

    bl_options, bl_order = {"DEFAULT_CLOSED"}, 50
    bl_label: str
    layout: bpy.types.UILayout

    def draw(self, context: bpy.types.Context) -> None:
        draw_settings(self.layout, context.scene, self.bl_label)


class NeedsBake:
    """For a button that is greyed out until the scene has a bake."""

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return has_bake(context.scene)


def form(layout: bpy.types.UILayout) -> bpy.types.UILayout:
    """A column with labels on the left and values on the right."""
    column = layout.column()
    column.use_property_split, column.use_property_decorate = True, False
    return column


def draw_settings(layout: bpy.types.UILayout, scene: bpy.types.Scene, section: str) -> bpy.types.UILayout:
    column, values = form(layout), to_edit(scene)
    for declared in SCENE_SETTINGS:
        about = declared.metadata["about"]
        if about.section == section:
            row = column.row()
            row.active = not about.needs or getattr(values, about.needs) not in (0, "off")
            is_automatic = declared.name == "texel_size" and not values.texel_size
            row.prop(values, declared.name, text="Texel (Auto)" if is_automatic else about.label)
    return column


def draw_properties(layout: bpy.types.UILayout, owner: bpy.types.ID, *names: str) -> bpy.types.UILayout:
    """The named ones of a datablock's Prelight properties; by default all that are not hidden."""
    column, values = form(layout), to_edit(owner)
    declared = values.bl_rna.properties
    for name in names or [name for name in type(values).__annotations__ if not declared[name].is_hidden]:
        column.prop(values, name)
    return column


def draw_facts(layout: bpy.types.UILayout, facts: dict[str, str]) -> None:
    """Values that cannot be edited, lined up as those of a form are."""
    column = layout.column(align=True)
    column.scale_y = 0.9
    for label, value in facts.items():
        split = column.split(factor=0.4)
        left = split.row()
        left.alignment = "RIGHT"
        left.label(text=label)
        split.label(text=value, translate=False)


def page_facts(
    scene: bpy.types.Scene, pages: tuple[tuple[int, int], ...], texel_size: float
) -> dict[str, str]:
    if not pages:
        return {"Pages": "none"}
    units = scene.unit_settings
    size = bpy.utils.units.to_string(units.system, "LENGTH", texel_size * units.scale_length, precision=2)
    width, height = max(pages, key=lambda size: size[0] * size[1])
    return {"Pages": f"{len(pages)} ({width} \u00d7 {height})", "Texel Size": size}


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{seconds:.{int(seconds < 10)}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


def counted(count: int, noun: str) -> str:
    return f"{count or 'no'} {noun}{'s' * (count != 1)}"


def paragraph(layout: bpy.types.UILayout, context: bpy.types.Context, text: str) -> None:
    """Blender's labels do not wrap."""
    width = context.region.width / context.preferences.system.ui_scale - MARGIN
    column = layout.column(align=True)
    column.scale_y = 0.8
    for line in textwrap.wrap(text, max(10, int(width / CHARACTER_WIDTH))):
        column.label(text=line, translate=False)


@contextmanager
def reporting(operator: bpy.types.Operator, context: bpy.types.Context) -> Iterator[None]:
    """Shows a PrelightError as Blender shows its own errors, and redraws whatever the outcome."""
    try:
        yield
    except PrelightError as error:
        operator.report({"WARNING" if isinstance(error, Cancelled) else "ERROR"}, str(error))
    redraw(context, "WINDOW", "UI")


def redraw(context: bpy.types.Context, *kinds: str) -> None:
    """The 3D Viewports' regions of these kinds: "WINDOW" is the picture, and "UI" the sidebar."""
    areas = [area for window in context.window_manager.windows for area in window.screen.areas]
    for region in (region for area in areas if area.type == "VIEW_3D" for region in area.regions):
        if region.type in kinds:
            region.tag_redraw()
