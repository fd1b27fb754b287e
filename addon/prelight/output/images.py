"""Pixels between NumPy, image files and Blender. Rows run bottom-up."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import PrelightError
from ..core.snapshot import Floats
from ..sync.pixels import open_image_io

LARGEST_HALF = 65504.0


def read_image(path: Path, kind: str = "float") -> NDArray[Any]:
    source = open_image_io().ImageInput.open(str(path))
    pixels: NDArray[Any] | None = source.read_image(kind) if source else None
    if pixels is None:
        raise PrelightError("A lightmap is damaged. Bake again.")
    return pixels[::-1]


def float_image(name: str, colours: Floats) -> bpy.types.Image:
    """A new scene-linear image."""
    image = bpy.data.images.new(name, colours.shape[1], colours.shape[0], float_buffer=True)
    image.pixels.foreach_set(rgba(colours).ravel())
    return image


def rgba(colours: Floats) -> Floats:
    if colours.shape[-1] == 4:
        return colours
    return np.concatenate([colours, np.ones_like(colours[..., :1])], axis=-1, dtype=np.float32)
