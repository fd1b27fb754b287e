"""Arrays as textures."""

from typing import Any

import gpu
import numpy as np
from numpy.typing import NDArray

from ..core.snapshot import Floats
from ..output.images import LARGEST_HALF, rgba
from ..sync.resampling import resize

TABLE_WIDTH = 4096


def texture(values: Floats, format: str = "RGBA16F") -> gpu.types.GPUTexture:
    """Of (height, width, 4) or (depth, height, width, 4) values."""
    flat = np.ascontiguousarray(values, np.float32).ravel()
    return gpu.types.GPUTexture(
        values.shape[-2::-1], format=format, data=gpu.types.Buffer("FLOAT", len(flat), flat)
    )


def as_halves(colours: NDArray[Any]) -> Floats:
    """RGB or RGBA as the RGBA that a half-float texture can hold."""
    is_too_bright = colours.max(initial=0) > LARGEST_HALF
    colours = np.minimum(colours, LARGEST_HALF) if is_too_bright else colours
    return np.ascontiguousarray(colours if colours.shape[-1] == 4 else rgba(colours), np.float32)


def table(entries: NDArray[Any]) -> gpu.types.GPUTexture:
    """Entries of four numbers, for `prelight_entry` in the shaders."""
    entries = entries.reshape(-1, 4)
    width = min(max(len(entries), 1), TABLE_WIDTH)
    padded = np.zeros((-(-max(len(entries), 1) // width), width, 4), np.float32)
    padded.reshape(-1, 4)[: len(entries)] = entries
    return texture(padded, "RGBA32F")


def pyramid(colours: NDArray[Any]) -> Floats:
    """An image with its mips in a column beside it, for `pyramid_colour` in the shaders."""
    level = np.asarray(colours, np.float32)
    height, width = level.shape[:2]
    whole = np.zeros((height, width + width // 2, 4), np.float32)
    whole[:, :width] = level
    while min(level.shape[:2]) > 1:
        bottom = height - len(level)
        level = resize(level, (level.shape[0] // 2, level.shape[1] // 2))
        whole[bottom : bottom + level.shape[0], width : width + level.shape[1]] = level
    return whole
