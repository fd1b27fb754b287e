"""The picture between drawing and display: scene-linear light, with depth."""

from dataclasses import dataclass

import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

from ..core.snapshot import BLACK, Floats, Rgb
from .programs import display_program
from .style import Style
from .textures import as_halves, texture


class Frame:
    """Alpha holds each pixel's marks, and is 0 where nothing is drawn."""

    def __init__(self, size: tuple[int, int], format: str = "RGBA16F") -> None:
        self.size = size
        # A frame buffer does not keep its textures alive.
        self.colour = gpu.types.GPUTexture(size, format=format)
        self.depth = gpu.types.GPUTexture(size, format="DEPTH_COMPONENT32F")
        self.buffer = gpu.types.GPUFrameBuffer(depth_slot=self.depth, color_slots=self.colour)

    def read(self) -> Floats:
        return read_colours(self.buffer, self.size)


def read_colours(buffer: gpu.types.GPUFrameBuffer, size: tuple[int, int]) -> Floats:
    """(height, width, 4), rows bottom-up."""
    width, height = size
    values = np.empty(height * width * 4, np.float32)
    with buffer.bind():
        into = gpu.types.Buffer("FLOAT", len(values), values)
        buffer.read_color(0, 0, width, height, 4, 0, "FLOAT", data=into)
    return values.reshape(height, width, 4)


@dataclass(frozen=True)
class Picture:
    """Colours to show in place of a frame's own, the sky's too."""

    colour: gpu.types.GPUTexture
    is_toned: bool  # and so in no need of the view transform


@dataclass(frozen=True)
class Screen:
    """How a viewport shows a frame."""

    exposure: float = 0.0
    outline: Rgb = BLACK  # of the selection, linear
    # Where Blender draws another shape than was baked, the bake lies nearer by lead[0] + lead[1] * depth.
    lead: tuple[float, float] = (0.0, 0.0)


class Display:
    """The last pass: the view transform and the marks, over Blender's own drawing."""

    def __init__(self, view_transform: Floats) -> None:
        self._table = texture(as_halves(view_transform))
        self._batch = batch_for_shader(display_program(), "TRIS", {"position": ((-1, -1), (3, -1), (-1, 3))})

    def draw(self, frame: Frame, style: Style, screen: Screen, picture: Picture | None = None) -> None:
        """Into the current frame buffer."""
        program = display_program()
        program.bind()
        for name, image in (
            ("frame", frame.colour),
            ("picture", (picture or frame).colour),
            ("depths", frame.depth),
            ("view_transform", self._table),
        ):
            program.uniform_sampler(name, image)
        for name, value in vars(screen).items():
            program.uniform_float(name, value)
        program.uniform_bool("is_data", style.is_data)
        program.uniform_bool("marks_outdated", style.marks_outdated)
        program.uniform_bool("is_toned", bool(picture and picture.is_toned))
        program.uniform_bool("covers_sky", bool(picture))
        gpu.state.depth_test_set("LESS_EQUAL")
        gpu.state.depth_mask_set(True)
        self._batch.draw(program)
        gpu.state.depth_mask_set(False)
        gpu.state.depth_test_set("NONE")
