"""A handle on each side of the active volume, which moves that side alone."""

from functools import partial

import bpy
from mathutils import Matrix, Vector

from ..sync.volumes import kind_of

COLOURS = {"field": (0.2, 0.65, 1), "hemisphere": (1, 0.8, 0.3), "reflection": (0.8, 0.5, 1)}
SIDES = [sign * axis for axis in Matrix.Identity(3) for sign in (1, -1)]
LEAST_WIDTH = 0.01


def half_way_across(empty: bpy.types.Object, side: Vector) -> Vector:
    return empty.matrix_world.to_3x3() @ side * empty.empty_display_size


def move_side(empty: bpy.types.Object, side: Vector, width: float) -> None:
    """The opposite side stays where it is."""
    factor = max(width, LEAST_WIDTH) / max(2 * half_way_across(empty, side).length, 1e-9)
    shift = Matrix.Translation(side * empty.empty_display_size * (factor - 1))
    empty.matrix_world = empty.matrix_world @ shift @ Matrix.Scale(factor, 4, side)


class PRELIGHT_GGT_volume(bpy.types.GizmoGroup):
    bl_space_type, bl_region_type = "VIEW_3D", "WINDOW"
    bl_label, bl_options = "Probe Volume", {"3D", "PERSISTENT", "SHOW_MODAL_ALL"}

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        active = context.object
        return bool(active and kind_of(active) != "none" and active.is_editable and active.select_get())

    def setup(self, context: bpy.types.Context) -> None:
        def width(side: Vector) -> float:
            return float(2 * half_way_across(bpy.context.object, side).length)

        for side in SIDES:
            handle = self.gizmos.new("GIZMO_GT_arrow_3d")
            handle.draw_style, handle.draw_options, handle.length = "BOX", set(), 0
            handle.alpha, handle.alpha_highlight, handle.color_highlight = 0.8, 1, (1, 1, 1)
            handle.scale_basis = 1.4
            if bpy.app.version >= (5, 0):
                handle.use_undo = True
            handle.target_set_handler(
                "offset",
                get=partial(width, side),
                set=lambda value, side=side: move_side(bpy.context.object, side, value),
            )

    def refresh(self, context: bpy.types.Context) -> None:
        """Each handle slides out from the opposite side, which its own drag leaves in place."""
        for handle, side in zip(self.gizmos, SIDES, strict=True):
            way = half_way_across(context.object, side)
            start = context.object.matrix_world.translation - way
            handle.matrix_basis = Matrix.LocRotScale(start, way.to_track_quat("Z", "Y"), None)
            handle.color = COLOURS[kind_of(context.object)]


CLASSES = (PRELIGHT_GGT_volume,)
