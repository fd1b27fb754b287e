"""The view in Blender's windows. Each redraw loads a little of what is new, and asks for another."""

import time
from collections.abc import Callable, Collection, Iterator

import blf
import bpy
import gpu
from mathutils import Color

from ..core.results import Light
from ..export.showing import Showing
from ..output.outdated import changes
from ..output.report import Report
from ..sync.game import is_game_on
from .frame import Display, Frame, Picture, Screen
from .game.camera import GameCamera
from .game.shaders import faults
from .renderer import Eye
from .stage import Stage
from .style import Style
from .view_transform import view_settings, view_transform_table

STEP_SECONDS = 0.05  # after which one redraw or one tick of a timer starts no further work
# Where each redraw is slow anyway, loading may take as long as the last one did, up to this.
LONGEST_STEP_SECONDS = 0.12
# The share of its distance by which a subdivided surface is drawn nearer than it is.
LEAD = 0.02


class View:
    """Holds no reference into Blender, which an undo would spoil."""

    def __init__(self, scene: bpy.types.Scene) -> None:
        self.scene_uid, self.style = scene.session_uid, Style()
        self._view_settings, self._view_transform = view_settings(scene), view_transform_table(scene)
        self._display: Display | None = None
        self.report: Report | None = None  # of the stored bake, if that is what it shows
        self.reading: Iterator[None] | None = None  # the steps that are left of reading the stored bake
        self.fault, self._loaded_at = "", 0.0
        self.stage: Stage | None = None
        self._drawn: Stage | None = None  # An older stage stays on view until the newest is whole.
        self._frames: dict[int, Frame] = {}
        self._cameras: dict[int, GameCamera] = {}  # by region, as the frames are

    @property
    def showing(self) -> Showing | None:
        """With the light groups as they are switched. None until the scene has been read."""
        return self.stage.renderer.showing if self.stage else None

    @property
    def light(self) -> Light:
        return self.showing.light if self.showing else Light(())

    @property
    def is_preview(self) -> bool:
        return self.report is None

    @property
    def is_loading(self) -> bool:
        return not self.fault and bool(self.reading or (self.stage and self.stage.renderer.is_loading))

    @property
    def is_outdated(self) -> bool:
        return not self.is_preview and bool(changes(bpy.context.scene))

    @property
    def notice(self) -> str:
        """What keeps the view from showing what its mode promises, and the remedy."""
        lost = next(iter(faults.values()), "") if self._cameras else ""
        return self.fault or lost or (self.style.notice(self.showing) if self.showing else "")

    def take(self, scene: bpy.types.Scene, showing: Showing, changed_pages: Collection[int] = ()) -> None:
        if not (self.stage and self.stage.take(scene, showing, changed_pages)):
            self.stage = Stage(scene, showing, self.style)
        self.fault = ""
        redraw()

    def restyle(self, style: Style) -> None:
        self.style = style
        for stage in self._stages():
            stage.renderer.show(stage.renderer.showing, style)
        redraw()

    def note_edits(self, reshaped: Collection[int]) -> None:
        for stage in self._stages():
            stage.note_edits(reshaped)

    def _stages(self) -> set[Stage]:
        return {stage for stage in (self.stage, self._drawn) if stage}

    def _take_view_transform(self) -> None:
        if bpy.context.scene.session_uid == self.scene_uid:
            self._view_transform, self._display = view_transform_table(bpy.context.scene), None
            redraw()

    def draw(self, context: bpy.types.Context) -> None:
        if self.stage is None:
            return
        self.stage.follow(context)
        if self._view_settings != (settings := view_settings(context.scene)):
            self._view_settings = settings
            bpy.app.timers.register(self._take_view_transform)  # No datablock may be made during a redraw.
        if self.stage.renderer.is_loading:
            since = time.perf_counter() - self._loaded_at
            self.stage.renderer.load(min(max(since, STEP_SECONDS), LONGEST_STEP_SECONDS))
            self._loaded_at = time.perf_counter()
            _redraw_soon()
        if self.stage.renderer.is_whole:
            self._drawn = self.stage
        if self._drawn:
            renderer, actors = self._drawn.renderer, self._drawn.actors(context)

            camera = self._game_camera(context, self._drawn, actors)

            def surfaces(frame: Frame, eye: Eye) -> Picture | None:
                if camera:
                    return Picture(camera.draw(frame, eye, actors).colour, bool(camera.values["tone_curve"]))
                renderer.draw(frame, eye, actors)
                renderer.cover(frame, actors)
                return None

            self.lay_over(context, surfaces)
            if camera and camera.is_adapting:
                _redraw_soon()

    def _game_camera(self, context: bpy.types.Context, stage: Stage, actors: object) -> GameCamera | None:
        if not (self.style.mode == "LIT" and is_game_on(context.scene)):
            self._cameras.clear()
            return None
        key = context.region.as_pointer()
        camera = self._cameras[key] = self._cameras.get(key) or GameCamera()
        return camera if camera.follow(context.scene, stage.renderer, stage.cast, actors) else None

    def lay_over(self, context: bpy.types.Context, draw: Callable[[Frame, Eye], Picture | None]) -> None:
        """`draw` clears and fills a frame, which is then shown against the viewport's depth."""
        frame = self._frame(context)
        picture = draw(frame, Eye(context.region_data.view_matrix, context.region_data.window_matrix))
        self._display = self._display or Display(self._view_transform)
        self._display.draw(frame, self.style, _screen(context), picture)

    def _frame(self, context: bpy.types.Context) -> Frame:
        key, size = context.region.as_pointer(), tuple(gpu.state.viewport_get()[2:])
        if key not in self._frames or self._frames[key].size != size:
            alive = {region.as_pointer() for region in _regions()}
            self._frames = {k: frame for k, frame in self._frames.items() if k in alive} | {key: Frame(size)}
            self._cameras = {k: camera for k, camera in self._cameras.items() if k in alive}
        return self._frames[key]

    def draw_text(self, context: bpy.types.Context) -> None:
        text = self.notice or "Loading the bake" * (self._drawn is None)
        text = text or "The bake is outdated" * (self.style.marks_outdated and self.is_outdated)
        scale = context.preferences.system.ui_scale
        covered = sum(region.width for region in context.area.regions if region.type == "UI")
        blf.size(0, 12 * scale)
        blf.position(
            0, max(context.region.width - covered - blf.dimensions(0, text)[0], 0) / 2, 20 * scale, 0
        )
        blf.color(0, 1, 0.8, 0.3, 1)
        blf.enable(0, blf.SHADOW)
        blf.shadow(0, 6, 0, 0, 0, 1)
        blf.draw(0, text)
        blf.disable(0, blf.SHADOW)


def _regions() -> list[bpy.types.Region]:
    areas = (area for window in bpy.context.window_manager.windows for area in window.screen.areas)
    return [r for area in areas if area.type == "VIEW_3D" for r in area.regions if r.type in ("WINDOW", "UI")]


def redraw() -> None:
    for region in _regions():
        region.tag_redraw()


def _redraw_soon() -> None:
    """A redraw that is asked for during one is forgotten."""
    if not bpy.app.timers.is_registered(redraw):
        bpy.app.timers.register(redraw)


def _screen(context: bpy.types.Context) -> Screen:
    outline = Color(context.preferences.themes[0].view_3d.object_active).from_srgb_to_scene_linear()
    eye = context.region_data
    if eye.is_perspective:  # One minus depth falls with the distance.
        lead = LEAD, -LEAD
    else:
        lead = LEAD * abs(eye.window_matrix[2][2]) * eye.view_distance / 2, 0.0
    return Screen(context.scene.view_settings.exposure, outline, lead)
