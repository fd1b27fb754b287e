"""The game's camera in one viewport: its buffers, and how far its exposure has adapted."""

import time
from typing import Any

import bpy
import gpu
import numpy as np

from ...core.snapshot import Floats
from ...sync.game import Game, read_game
from ..actors import Cast
from ..frame import Frame
from ..renderer import Eye, Renderer
from ..textures import texture
from .chain import Chain, Target, as_numbers, is_compiled
from .surfaces import Surfaces

SETTLED = 6  # times the adaptation's time, after which a quarter of a percent of the way is left
LONGEST_FRAME_SECONDS = 0.25  # A longer gap between two redraws is a pause, in which the eye saw nothing new.


class GameCamera:
    """Holds no reference into Blender."""

    def __init__(self) -> None:
        self.chain = Chain()
        self.values: dict[str, Any] = {}
        self.surfaces: Surfaces | None = None
        self._seen: tuple[object, ...] = ()
        self._eye: Eye | None = None
        self._drawn_at = self._unsettled = 0.0

    @property
    def is_adapting(self) -> bool:
        return self._unsettled > 0

    def follow(self, scene: bpy.types.Scene, renderer: Renderer, cast: Cast, actors: object) -> bool:
        """Reads the scene if `actors` is new, as it is after any edit. False if the plain view will do."""
        seen = renderer, renderer.showing, renderer.draw_count, actors
        if seen != self._seen:
            self._seen, self._eye, game = seen, None, read_game(scene)
            self.surfaces = None
            if game and game.has_effects and is_compiled():
                self.surfaces = Surfaces(renderer, game, cast.table(scene))
                clock = scene.frame_float * scene.render.fps_base / scene.render.fps
                self.values = game_values(game) | {"clock": clock}
        return self.surfaces is not None

    def draw(
        self, frame: Frame, eye: Eye, actors: gpu.types.GPUTexture, elapsed: float | None = None
    ) -> Target:
        """The picture. `elapsed` is the seconds since the last one; by default the clock tells."""
        assert self.surfaces
        now = time.perf_counter()
        elapsed = min(now - self._drawn_at, LONGEST_FRAME_SECONDS) if elapsed is None else elapsed
        if eye != self._eye:
            self._unsettled = elapsed + SETTLED * self.values["adapt_seconds"] * self.values["adapts"]
        self._drawn_at, self._unsettled = now, self._unsettled - elapsed
        self._eye = Eye(eye.view_from_world.copy(), eye.clip_from_view.copy())
        values = self.values | frame_values(frame, eye) | {"actors": actors, "elapsed": elapsed}
        values |= self.surfaces.draw(self.chain, frame, eye, values)
        picture = self.chain.run(frame.size, values)
        self.surfaces.cover(frame, actors)
        return picture


def game_values(game: Game) -> dict[str, Any]:
    return as_numbers(game.settings) | {"boxes": texture(_box_table(game), "RGBA32F"), "has_blend": False}


def frame_values(frame: Frame, eye: Eye) -> dict[str, Any]:
    view_from_clip = np.linalg.pinv(np.array(eye.clip_from_view))
    return {
        "surfaces": frame.colour,
        "depths": frame.depth,
        "depth_terms": view_from_clip[2:, 2:].ravel().tolist(),
        "eye_place": eye.view_from_world.inverted_safe().translation,
    }


def _box_table(game: Game) -> Floats:
    """As shaders/game/adapt.frag reads it. A row of zeros holds no eye."""
    rows = np.zeros((max(len(game.boxes), 1), 5, 4), np.float32)
    for row, placed in zip(rows, game.boxes, strict=False):
        row[:4], row[0, 3], row[4, 0] = placed.box, placed.stops, placed.blend
    return rows
