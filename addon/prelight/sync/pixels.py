"""An image's pixels as they are stored.

Files are decoded as Cycles decodes them, by OpenImageIO: on any thread, at a byte a channel, and without
filling Blender's own cache. Only what is generated or freshly painted is asked of Blender.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from numpy.typing import NDArray

from ..core.errors import Problem
from .nodes import Plug, image_path, is_missing, upstream

SizeCheck = Callable[[int, int], None] | None  # given the width and the height before any pixel is decoded


@dataclass(frozen=True, eq=False)
class Pixels:
    values: NDArray[Any]  # (height, width, 1 to 4), whole numbers or floats, rows top-down
    is_srgb: bool
    alpha_mode: str


@cache
def open_image_io() -> Any:
    """Blender's own OpenImageIO. Call this on the main thread; what it returns serves any."""
    bpy.utils.expose_bundled_modules()
    import OpenImageIO

    return OpenImageIO


def unreadable(image: bpy.types.Image) -> Problem:
    return Problem(
        image.name_full,
        f"The image cannot be read from {image.filepath or 'this file'}, so it bakes as mid grey.",
        "Restore it with File > External Data > Find Missing Files.",
    )


def missing_images(plug: Plug | None) -> list[Problem]:
    nodes = (output.socket.node for output in (upstream(plug) if plug else ()))
    used = (node.image for node in nodes if node.type in ("TEX_IMAGE", "TEX_ENVIRONMENT"))
    return [unreadable(image) for image in used if image and is_missing(image)]


def is_in_a_file(image: bpy.types.Image) -> bool:
    return bool(image.source == "FILE" and not image.is_dirty)


def _alpha_mode(image: bpy.types.Image) -> str:
    mode = str(image.alpha_mode)
    return "CHANNEL_PACKED" if image.colorspace_settings.is_data and mode != "NONE" else mode


def from_memory(image: bpy.types.Image) -> Pixels | None:
    width, height = image.size
    if not width or not height:
        return None
    values = np.empty((height, width, image.channels), np.float32)
    image.pixels.foreach_get(values.ravel())
    mode = _alpha_mode(image)
    if image.is_float:  # Blender holds these as scene linear, premultiplied.
        return Pixels(values[::-1], False, "PREMUL" if mode == "STRAIGHT" else mode)
    return Pixels(values[::-1], image.colorspace_settings.name == "sRGB", mode)


def decoder(
    image: bpy.types.Image, folder: Path, check_size: SizeCheck = None
) -> Callable[[], Pixels | None]:
    """A call that any thread may make. A packed image is first written into `folder`."""
    path = image_path(image)
    if image.packed_file:
        # The suffix only says which format to try first. Asking for `file_format` would load the image.
        path = folder / f"{image.session_uid}{path.suffix if path.suffix[1:].isalnum() else '.jpg'}"
        path.write_bytes(image.packed_file.data)
    is_srgb = image.colorspace_settings.name == "sRGB"
    return partial(decode_file, open_image_io(), path, is_srgb, _alpha_mode(image), check_size)


def decode_file(
    library: Any, path: Path, is_srgb: bool, alpha_mode: str, check_size: SizeCheck
) -> Pixels | None:
    as_stored = library.ImageSpec()
    as_stored["oiio:UnassociatedAlpha"] = 1
    file = library.ImageInput.open(str(path), as_stored)
    if file is None:
        library.geterror()  # An error that nobody has asked for is printed at exit.
        return None
    try:
        if check_size:
            check_size(file.spec().width, file.spec().height)
        values = file.read_image(0, 0, 0, min(file.spec().nchannels, 4), file.spec().format)
        file.geterror()
    finally:
        file.close()
    return None if values is None or values.ndim != 3 else Pixels(values, is_srgb, alpha_mode)
