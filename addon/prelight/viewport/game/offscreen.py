"""The Game view without a window, for pictures, tests and comparing an engine with it."""

import bpy
import gpu

from ...core.snapshot import Floats
from ...export.showing import Showing, read_showing
from ..actors import Cast
from ..frame import Frame, read_colours
from ..offscreen import eye_of
from ..renderer import Eye, Renderer
from ..style import Style
from ..textures import table
from .camera import GameCamera


class Film:
    """Takes one frame after another of the stored bake. Without a window it needs Blender 5.3."""

    def __init__(self, scene: bpy.types.Scene, size: tuple[int, int], showing: Showing | None = None) -> None:
        if bpy.app.background:
            gpu.init()
        bpy.context.evaluated_depsgraph_get()
        showing = (showing or read_showing(scene)).as_switched(scene)
        self.scene, self.cast = scene, Cast(showing.snapshot, scene)
        self.renderer, self.frame = Renderer(showing, self.cast.numbers, Style()), Frame(size)
        self.renderer.load()
        self.camera = GameCamera()

    def shoot(self, camera: bpy.types.Object | Eye, elapsed: float = 1e6) -> Floats:
        """(height, width, 3) linear colours, rows bottom-up, `elapsed` seconds after the last frame."""
        bpy.context.evaluated_depsgraph_get()
        eye = camera if isinstance(camera, Eye) else eye_of(camera, self.frame.size)
        actors = self.actors = table(self.cast.table(self.scene))
        if not self.camera.follow(self.scene, self.renderer, self.cast, actors):
            self.renderer.draw(self.frame, eye, actors)
            return self.frame.read()[..., :3]
        picture = self.camera.draw(self.frame, eye, actors, elapsed)
        return read_colours(picture.buffer, picture.size)[..., :3]
