"""Draws the scene with the game's materials: fur, water, and the blend buffers."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

import gpu
import numpy as np
from mathutils import Matrix, Vector

from ...core.snapshot import Floats
from ...sync.game import Game, Values
from ..frame import Frame
from ..geometry import Paint
from ..renderer import Eye, Renderer, Scenery
from .chain import CHAIN, Chain, is_compiled, shrunk
from .parts import Part, find_parts
from .shaders import attempt, faults, surface_code

MIRRORS = CHAIN["mirrors"]  # Each draws the scene again, so water on any further level mirrors the sky alone.
_SHADERS = {"translucent": "blend", "additive": "blend"}
_EFFECTS = CHAIN["surface_effects"]


def mirrored(eye: Eye, height: float) -> Eye:
    """The eye under a level mirror, with left and right swapped. Its near plane is the mirror."""
    flip = Matrix.Translation((0, 0, 2 * height)) @ Matrix.Diagonal((1, 1, -1, 1))
    view, clip = eye.view_from_world @ flip, Matrix.Diagonal((-1, 1, 1, 1)) @ eye.clip_from_view
    plane = Vector((0, 0, 1, -height)) @ view.inverted_safe()
    # The far plane tilts too, and is made to pass through the frustum's furthest corner (Lengyel, 2005).
    slant = plane @ clip.inverted_safe()
    corner = abs(slant.x) + abs(slant.y) + slant.z + slant.w
    clip[2] = plane * (2 / max(corner, 1e-9)) - clip[3]
    return Eye(view, clip)


class Surfaces:
    """Serves until the scene is edited."""

    def __init__(self, renderer: Renderer, game: Game, actors: Floats) -> None:
        self.renderer, materials = renderer, renderer.showing.snapshot.materials
        looks = ((number, game.materials.get(material.name)) for number, material in enumerate(materials))
        self._looks = {
            number: look | {"is_additive": look["kind"] == "additive", "shader": _shader(look)}
            for number, look in looks
            if look
        }
        apart = {number for number, look in self._looks.items() if look["shader"] in ("water", "blend")}
        self._parts = find_parts(renderer, apart, actors)
        self._centres = np.reshape([part.centre for part in self._parts], (-1, 3))

    def draw(self, chain: Chain, frame: Frame, eye: Eye, values: Mapping[str, Any]) -> dict[str, Any]:
        """Fills the frame, and returns the blend buffers as the chain wants them."""
        looks = self._working_looks()
        levels: dict[float, list[Part]] = defaultdict(list)
        buffers: dict[str, list[Part]] = defaultdict(list)
        for index in np.argsort(self._centres @ np.array(eye.view_from_world)[2, :3], kind="stable"):
            part = self._parts[index]
            if (look := looks.get(part.paint.material)) and look["shader"] == "water":
                levels[round(float(part.centre[2]), 3)].append(part)
            elif look:
                buffers[look["blend_size"]].append(part)
        self._draw_opaque(frame, eye, looks, values)
        if levels:
            self._draw_water(chain, frame, eye, levels, looks, values)
        self._draw_glass(frame, looks, values)
        filled: dict[str, Any] = {"has_blend": bool(buffers)}
        for name, parts in buffers.items():
            target = chain.target(name, shrunk(frame.size, CHAIN["blend_buffers"][name]))
            with target.buffer.bind():
                target.buffer.clear(color=(0, 0, 0, 0))
                gpu.state.blend_set("ALPHA_PREMULT")
                self._draw_parts(parts, {**values, "buffer_size": target.size})
                gpu.state.blend_set("NONE")
            filled[name] = target.colour
        return filled

    def cover(self, frame: Frame, actors: gpu.types.GPUTexture) -> None:
        """As `Renderer.cover`, for blended surfaces too."""
        blended = {number for number, look in self._looks.items() if look["shader"] == "blend"}
        self.renderer.cover(frame, actors, blended)

    def _working_looks(self) -> dict[int, Values]:
        """A material whose program does not compile is drawn plainly."""
        for scenery in self.renderer.sceneries.values():
            for paint in {draw.paint for draw, _ in scenery.draws if draw.paint.material in self._looks}:
                shader = self._looks[paint.material]["shader"]
                attempt(_EFFECTS[shader], partial(self.renderer.program, paint, surface_code(shader)))
                if shader == "blend":
                    is_compiled("has_blend")
        return {
            number: look for number, look in self._looks.items() if _EFFECTS[look["shader"]] not in faults
        }

    def _draw_opaque(
        self, frame: Frame, eye: Eye, looks: dict[int, Values], values: Mapping[str, Any]
    ) -> None:
        renderer, actors = self.renderer, values["actors"]
        own = {number: look for number, look in looks.items() if look["shader"] in ("solid", "fur")}
        renderer.look_from(eye)
        with frame.buffer.bind():
            renderer.clear(frame)
            renderer.draw_layer("DEPTH", actors, looks.keys() - own.keys())
            renderer.draw_layer("OPAQUE", actors, looks)
            _test_depth(True)
            for scenery in renderer.sceneries.values():
                for draw, batch in scenery.draws:
                    if look := own.get(draw.paint.material):
                        layers = look["fur_layers"] if look["shader"] == "fur" else 0
                        # From the tips inward, so that the depth test spares what they hide.
                        for shell in range(layers, -1, -1):
                            more = {"shell": shell / max(layers, 1), "first_copy": 0}
                            if program := self._bind(scenery, draw.paint, {**values, **more}):
                                batch.draw_instanced(program, instance_count=draw.instances)
            _test_depth(False)

    def _draw_glass(self, frame: Frame, looks: dict[int, Values], values: Mapping[str, Any]) -> None:
        apart = {number for number, look in looks.items() if look["shader"] in ("water", "blend")}
        with frame.buffer.bind():
            for layer in ("TINT", "ADDED"):
                self.renderer.draw_layer(layer, values["actors"], apart)

    def _draw_water(
        self,
        chain: Chain,
        frame: Frame,
        eye: Eye,
        levels: dict[float, list[Part]],
        looks: dict[int, Values],
        values: Mapping[str, Any],
    ) -> None:
        bottom, mirror = chain.target("bottom", frame.size), chain.mirror(shrunk(frame.size, 2))
        chain.draw("clean", bottom, values)
        for rank, (height, parts) in enumerate(reversed(levels.items())):
            if rank < MIRRORS:
                self._draw_opaque(mirror, mirrored(eye, height), looks, values)
                self._draw_glass(mirror, looks, values)
                self.renderer.look_from(eye)
            elif rank == MIRRORS:
                with mirror.buffer.bind():
                    self.renderer.clear(mirror)
            with frame.buffer.bind():
                _test_depth(True)
                self._draw_parts(parts, {**values, "bottom": bottom.colour, "mirror": mirror.colour})
                _test_depth(False)

    def _draw_parts(self, parts: Iterable[Part], values: Mapping[str, Any]) -> None:
        for part in parts:
            if program := self._bind(part.scenery, part.paint, {**values, "first_copy": part.instance}):
                # The far side of a closed shape comes first.
                for culled in ("BACK", "FRONT") if part.is_mirrored else ("FRONT", "BACK"):
                    gpu.state.face_culling_set(culled)
                    part.batch.draw_range(program, elem_start=part.corners[0], elem_count=part.corners[1])
        gpu.state.face_culling_set("NONE")

    def _bind(self, scenery: Scenery, paint: Paint, values: dict[str, Any]) -> Any:
        look = self._looks[paint.material]
        code = surface_code(look["shader"])
        program = self.renderer.bind(paint, "OPAQUE", code, copies=scenery.copies, actors=values["actors"])
        if program:
            code.feed(program, ChainMap(look, values))
        return program


def _shader(look: Values) -> str:
    return _SHADERS.get(look["kind"]) or str(look["kind"])


def _test_depth(is_on: bool) -> None:
    gpu.state.depth_test_set("LESS_EQUAL" if is_on else "NONE")
    gpu.state.depth_mask_set(is_on)
