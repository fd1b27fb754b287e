"""The scene's view transform as a table. What an add-on draws in the viewport bypasses Blender's own."""

import bpy
import numpy as np

from ..core.snapshot import Floats
from ..output.images import float_image, read_image
from ..output.scratch import scene_viewed_like
from ..sync.scratch import Scratch, temporary_folder

LOWEST_STOP, HIGHEST_STOP = -12, 6
SIZE = 55  # three entries a stop


def view_settings(scene: bpy.types.Scene) -> tuple[object, ...]:
    """Equal for as long as the table is."""
    view = scene.view_settings
    balance = view.use_white_balance and (view.white_balance_temperature, view.white_balance_tint)
    curves = view.curve_mapping.curves if view.use_curve_mapping else ()
    points = [tuple(point.location) for curve in curves for point in curve.points]
    return scene.display_settings.display_device, view.view_transform, view.look, view.gamma, balance, points


def view_transform_table(scene: bpy.types.Scene) -> Floats:
    """sRGB by [blue, green, red], each in even steps of stops. Exposure is left to the shader."""
    levels = np.exp2(np.linspace(LOWEST_STOP, HIGHEST_STOP, SIZE, dtype=np.float32))
    colours = np.stack(np.meshgrid(levels, levels, levels, indexing="ij")[::-1], axis=-1)
    with temporary_folder() as folder, Scratch() as scratch:
        path = folder / "table.tif"
        image = scratch.own(float_image("Table", colours.reshape(SIZE, -1, 3)))
        viewer = scratch.own(scene_viewed_like(scene))
        viewer.view_settings.exposure = viewer.render.dither_intensity = 0
        output = viewer.render.image_settings
        output.file_format, output.color_mode, output.color_depth, output.tiff_codec = (
            "TIFF",
            "RGB",
            "16",
            "NONE",
        )
        image.save_render(str(path), scene=viewer)
        return read_image(path).reshape(colours.shape)
