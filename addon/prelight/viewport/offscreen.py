"""The viewport's picture without a window, for tests and for comparing an engine with it."""

from typing import Any

import bpy
import gpu
import numpy as np
from mathutils import Matrix

from ..core.snapshot import Floats
from ..export.showing import Showing, read_showing
from .actors import Cast
from .frame import Frame
from .renderer import Eye, Renderer
from .style import Style
from .textures import table


def render_view(
    scene: bpy.types.Scene,
    camera: bpy.types.Object | Eye,
    size: tuple[int, int],
    showing: Showing | None = None,
    **style: Any,
) -> Floats:
    """(height, width, 4) scene-linear radiance at the middle of each pixel, rows bottom-up.

    Alpha is 1 on opaque surfaces and 0 elsewhere. By default it shows the stored bake. Without a window it
    needs Blender 5.3.
    """
    if bpy.app.background:
        gpu.init()
    bpy.context.evaluated_depsgraph_get()
    showing = (showing or read_showing(scene)).as_switched(scene)
    cast = Cast(showing.snapshot, scene)
    renderer, frame = Renderer(showing, cast.numbers, Style(**style)), Frame(size, "RGBA32F")
    renderer.load()
    renderer.draw(
        frame, camera if isinstance(camera, Eye) else eye_of(camera, size), table(cast.table(scene))
    )
    pixels = frame.read()
    np.minimum(pixels[..., 3], 1, out=pixels[..., 3])
    return pixels


def eye_of(camera: bpy.types.Object, size: tuple[int, int]) -> Eye:
    depsgraph = bpy.context.evaluated_depsgraph_get()
    place, turn, _ = camera.matrix_world.decompose()
    clip_from_view = camera.calc_matrix_camera(depsgraph, x=size[0], y=size[1])
    return Eye(Matrix.LocRotScale(place, turn, None).inverted(), clip_from_view)
